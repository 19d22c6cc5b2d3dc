#include "metadata.h"

#include "encodings.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_SYMBOL = 512, /* bytes; a longer name is cut */
    MAX_SUPERCLASSES = 64,
    MAX_FIELD_BYTES = 4096, /* the classes whose fields are read have a few dozen */
    MAX_LINE_TABLE = 16 << 10,
    ENTRY_OVERHEAD = 64, /* bytes, for an entry's slot in a map */

    ARRAY_DATA = 4, /* in an Array<u1> or Array<u2>, after its length */
    HAS_LINE_TABLE = 1 << 0,
    IS_HIDDEN = 1 << 12, /* in ConstMethod's flags, from version 21 */
};

static const char *const field_names[JAVA_FIELDS] = {
    [FIELD_NAME] = "name",
    [FIELD_EETOP] = "eetop",
    [FIELD_PARK_BLOCKER] = "parkBlocker",
    [FIELD_THREAD_STATUS] = "threadStatus",
    [FIELD_HOLDER] = "holder",
    [FIELD_CARRIER_THREAD] = "carrierThread",
    [FIELD_VALUE] = "value",
    [FIELD_CODER] = "coder",
    [FIELD_OWNER_THREAD] = "exclusiveOwnerThread",
    [FIELD_STATE] = "state",
    [FIELD_FIRST_READER] = "firstReader",
};

void metadata_clear(struct metadata *metadata)
{
    map_free(&metadata->classes);
    map_free(&metadata->methods);
    map_free(&metadata->frames);
    arena_free(&metadata->arena);
    *metadata = (struct metadata){.jvm = metadata->jvm};
}

static void *allocate(struct metadata *metadata, size_t size)
{
    metadata->bytes += size + ENTRY_OVERHEAD;
    return arena_zeroed(&metadata->arena, size);
}

static char *keep_text(struct metadata *metadata, const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(allocate(metadata, size), text, size);
}

/* Names of code have no control characters, so this also rejects most memory that is no Symbol. */
static bool read_symbol(struct jvm *jvm, uint64_t symbol, char text[MAX_SYMBOL])
{
    size_t len = jvm_u16(jvm, symbol + jvm->vm.symbol_length);
    if (len >= MAX_SYMBOL)
        len = MAX_SYMBOL - 1;
    block_cache_read(&jvm->cache, symbol + jvm->vm.symbol_body, text, len);
    text[len] = '\0';
    for (size_t i = 0; i < len; i++)
        jvm_check(jvm, (unsigned char)text[i] >= ' ');
    return jvm_check(jvm, len > 0);
}

static bool read_constant(struct jvm *jvm, uint64_t pool, uint32_t index, char text[MAX_SYMBOL])
{
    return jvm_check(jvm, index < jvm_u32(jvm, pool + jvm->vm.pool_length)) &&
           read_symbol(jvm, jvm_word(jvm, pool + jvm->vm.pool_size + (uint64_t)index * WORD), text);
}

static struct java_class *add_class(struct metadata *metadata, uint64_t address,
                                    struct java_class *super)
{
    struct jvm *jvm = metadata->jvm;
    char name[MAX_SYMBOL];
    if (!read_symbol(jvm, jvm_word(jvm, address + jvm->vm.class_name), name) ||
        !jvm_check(jvm, super || strcmp(name, "java/lang/Object") == 0))
        return NULL;
    struct java_class *class = allocate(metadata, sizeof *class);
    class->address = address;
    class->super = super;
    class->full_name = keep_text(metadata, name);
    class->name = class_name_split(keep_text(metadata, name), &class->package);
    map_put(&metadata->classes, address, class);
    return class;
}

/* A class is accepted only if its superclasses lead to Object. */
struct java_class *metadata_class(struct metadata *metadata, uint64_t address)
{
    struct jvm *jvm = metadata->jvm;
    uint64_t unknown[MAX_SUPERCLASSES];
    size_t count = 0;
    struct java_class *class = NULL;
    jvm_check(jvm, address != 0);
    while (address && !(class = map_get(&metadata->classes, address))) {
        if (!jvm_check(jvm, count < MAX_SUPERCLASSES && address % WORD == 0))
            return NULL;
        unknown[count++] = address;
        address = jvm_word(jvm, address + jvm->vm.class_super);
    }
    while (count > 0 && !jvm_torn(jvm))
        class = add_class(metadata, unknown[--count], class);
    return jvm_torn(jvm) ? NULL : class;
}

bool class_extends(const struct java_class *class, const char *full_name)
{
    for (; class; class = class->super)
        if (strcmp(class->full_name, full_name) == 0)
            return true;
    return false;
}

/* 0 if the class itself declares no such field. */
static uint32_t declared_field(struct jvm *jvm, uint64_t class, const char *wanted)
{
    bool is_stream = jvm->vm.version >= 21;
    uint64_t pool = jvm_word(jvm, class + jvm->vm.class_constants);
    uint64_t array = jvm_word(jvm, class + jvm->vm.class_fields);
    size_t size = (size_t)jvm_u32(jvm, array) * (is_stream ? sizeof(uint8_t) : sizeof(uint16_t));
    uint8_t bytes[MAX_FIELD_BYTES];
    if (size > sizeof bytes)
        size = sizeof bytes;
    block_cache_read(&jvm->cache, array + ARRAY_DATA, bytes, size);
    struct byte_stream stream = {.at = bytes, .end = bytes + size, .biased = true};
    uint32_t count =
        is_stream ? stream_unsigned5(&stream) : jvm_u16(jvm, class + jvm->vm.class_field_count);
    if (is_stream)
        stream_unsigned5(&stream); /* the number of the JVM's own fields, which come last */
    for (; count > 0; count--) {
        struct field_info field =
            is_stream ? field_stream_next(&stream) : field_array_next(&stream);
        char name[MAX_SYMBOL];
        if (stream.failed || jvm_torn(jvm))
            break;
        if (!field.is_static && read_constant(jvm, pool, field.name_index, name) &&
            strcmp(name, wanted) == 0)
            return field.offset;
    }
    return 0;
}

uint32_t metadata_field(struct metadata *metadata, struct java_class *class, enum java_field field)
{
    struct java_class *unknown[MAX_SUPERCLASSES];
    size_t count = 0;
    for (; class && !class->offsets[field] && count < MAX_SUPERCLASSES; class = class->super)
        unknown[count++] = class;
    uint32_t offset = class ? class->offsets[field] : 0;
    while (count > 0 && !jvm_torn(metadata->jvm)) {
        class = unknown[--count];
        if (!offset)
            offset = declared_field(metadata->jvm, class->address, field_names[field]);
        class->offsets[field] = offset;
    }
    return jvm_check(metadata->jvm, offset != 0) ? offset : 0;
}

static bool name_method(struct metadata *metadata, uint64_t const_method, struct frame *frame)
{
    struct jvm *jvm = metadata->jvm;
    uint64_t pool = jvm_word(jvm, const_method + jvm->vm.const_method_pool);
    const struct java_class *class =
        metadata_class(metadata, jvm_word(jvm, pool + jvm->vm.pool_holder));
    char name[MAX_SYMBOL], function[2 * MAX_SYMBOL];
    if (!class ||
        !read_constant(jvm, pool, jvm_u16(jvm, const_method + jvm->vm.const_method_name), name))
        return false;
    snprintf(function, sizeof function, "%s.%s", class->name, name);
    frame->language = LANGUAGE_JAVA;
    frame->function = keep_text(metadata, function);
    frame->module = *class->package ? class->package : JAVA_DEFAULT_PACKAGE;

    uint64_t holder = jvm->vm.version == 11 ? class->address : pool;
    uint32_t file_index = jvm_u16(jvm, holder + jvm->vm.source_file_index);
    /* A class file may give any path here, and only a base name must be passed on. */
    if (file_index && read_constant(jvm, pool, file_index, name))
        frame->file = keep_text(metadata, basename(name));
    return !jvm_torn(jvm);
}

/* The table follows the bytecode. Its size is not recorded, so the rest of the ConstMethod is
 * copied. */
static void copy_line_table(struct metadata *metadata, uint64_t const_method,
                            struct java_method *method)
{
    struct jvm *jvm = metadata->jvm;
    uint64_t start = method->code + method->code_size;
    uint64_t words = jvm_u32(jvm, const_method + jvm->vm.const_method_words);
    uint64_t end = const_method + words * WORD;
    if (!jvm_check(jvm, start < end))
        return;
    method->lines_size = end - start < MAX_LINE_TABLE ? end - start : MAX_LINE_TABLE;
    uint8_t *lines = allocate(metadata, method->lines_size);
    block_cache_read(&jvm->cache, start, lines, method->lines_size);
    method->lines = lines;
}

const struct java_method *metadata_method(struct metadata *metadata, uint64_t address)
{
    struct jvm *jvm = metadata->jvm;
    struct java_method *known = map_get(&metadata->methods, address);
    if (known)
        return known;
    uint64_t const_method = jvm_word(jvm, address + jvm->vm.method_const);
    uint32_t flags = jvm_u16(jvm, const_method + jvm->vm.const_method_flags);
    struct java_method method = {
        .code = const_method + jvm->vm.const_method_size,
        .code_size = jvm_u16(jvm, const_method + jvm->vm.const_method_code_size),
        .hidden = jvm->vm.version >= 21
                      ? flags & IS_HIDDEN
                      : jvm_u16(jvm, address + jvm->vm.method_flags) & jvm->vm.method_hidden,
    };
    if (!name_method(metadata, const_method, &method.frame))
        return NULL;
    if (flags & HAS_LINE_TABLE)
        copy_line_table(metadata, const_method, &method);
    if (jvm_torn(jvm))
        return NULL;
    known = allocate(metadata, sizeof *known);
    *known = method;
    map_put(&metadata->methods, address, known);
    return known;
}

const struct frame *metadata_frame(struct metadata *metadata, const struct java_method *method,
                                   int bci, bool inlined)
{
    uint64_t key = hash_number(hash_number(inlined, (uintptr_t)method), (uint64_t)bci);
    const struct frame **kept = map_get(&metadata->frames, key);
    if (kept)
        return *kept;
    struct frame frame = method->frame;
    frame.inlined = inlined;
    if (bci != NO_BCI && method->lines) {
        struct byte_stream table = {.at = method->lines,
                                    .end = method->lines + method->lines_size,
                                    .biased = jvm_biases_unsigned5(metadata->jvm)};
        frame.line = line_table_find(table, (uint32_t)bci);
    }
    const struct language_host *host = metadata->jvm->host;
    kept = allocate(metadata, sizeof(const struct frame *));
    *kept = host->keep_frame(host->context, frame);
    map_put(&metadata->frames, key, kept);
    return *kept;
}
