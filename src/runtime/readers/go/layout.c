#include "layout.h"

#include "../block_cache.h"

#include <stdio.h>

enum {
    /* A struct's descriptor. */
    TYPE_SIZE = 0,
    TYPE_KIND = 23,
    TYPE_NAME = 40, /* an offset from the start of the types */
    TYPE_FIELDS = 56,
    TYPE_FIELD_COUNT = 64,
    TYPE_BYTES = 80,
    KIND_MASK = 31,
    KIND_STRUCT = 25,

    FIELD_NAME = 0,
    FIELD_TYPE = 8,
    FIELD_OFFSET = 16,
    FIELD_BYTES = 24,

    /* A name is a byte of flags, a byte of length if it is short, and its text. */
    NAME_LENGTH = 1,
    NAME_TEXT = 2,

    MAX_NAME = 32,
    MAX_NAME_MATCHES = 4,
    MAX_FIELDS = 128,
    MAX_STRUCT_BYTES = 1 << 16,
    MAX_READS = 2048,
};

struct field {
    char name[MAX_NAME];
    uint64_t offset, size;
};

/* One struct at a time. */
struct type_reader {
    const struct go_binary *binary;
    struct block_cache memory;
    struct field fields[MAX_FIELDS];
    size_t field_count;
    size_t extent; /* of the fields that were asked for */
    bool failed;
};

static uint64_t descriptor_with_name(const struct go_binary *binary, size_t name_offset)
{
    struct go_bytes types = binary->types;
    for (size_t offset = 0; offset + TYPE_BYTES <= types.size; offset += GO_WORD)
        if (go_u32(types, offset + TYPE_NAME) == name_offset &&
            (go_u8(types, offset + TYPE_KIND) & KIND_MASK) == KIND_STRUCT &&
            go_u64(types, offset + TYPE_FIELD_COUNT) - 1 < MAX_FIELDS)
            return binary->types_address + offset;
    return 0;
}

/* A type shares its name with the pointer to it, so the stored name begins with a star. */
static uint64_t find_descriptor(const struct go_binary *binary, const char *name)
{
    char pattern[MAX_NAME];
    size_t size = (size_t)snprintf(pattern, sizeof pattern, "%c*%s", (int)strlen(name) + 1, name);
    size_t offset = NAME_LENGTH;
    for (int i = 0; i < MAX_NAME_MATCHES && go_bytes_find(binary->types, pattern, size, &offset);
         i++) {
        uint64_t descriptor = descriptor_with_name(binary, offset - NAME_LENGTH);
        if (descriptor)
            return descriptor;
        offset += size;
    }
    return 0;
}

/* Pointers are read from the process, because the file of a PIE lacks them. */
static struct field read_field(struct block_cache *memory, uint64_t address)
{
    uint64_t type = block_cache_u64(memory, address + FIELD_TYPE);
    struct field field = {.offset = block_cache_u64(memory, address + FIELD_OFFSET),
                          .size = block_cache_u64(memory, type + TYPE_SIZE)};
    uint64_t name = block_cache_u64(memory, address + FIELD_NAME);
    size_t length = block_cache_u8(memory, name + NAME_LENGTH);
    if (length < sizeof field.name)
        block_cache_read(memory, name + NAME_TEXT, field.name, length);
    return field;
}

static bool open_struct(struct type_reader *reader, const char *name)
{
    reader->field_count = 0;
    reader->extent = 0;
    uint64_t descriptor = find_descriptor(reader->binary, name);
    if (!descriptor)
        return false;
    uint64_t fields = block_cache_u64(&reader->memory, descriptor + TYPE_FIELDS);
    uint64_t count = block_cache_u64(&reader->memory, descriptor + TYPE_FIELD_COUNT);
    for (size_t i = 0; i < count && i < MAX_FIELDS; i++)
        reader->fields[reader->field_count++] =
            read_field(&reader->memory, fields + i * FIELD_BYTES);
    return true;
}

/* 0 if there is no such field. */
static uint64_t size_of(const struct type_reader *reader, const char *name)
{
    for (size_t i = 0; i < reader->field_count; i++)
        if (!strcmp(reader->fields[i].name, name))
            return reader->fields[i].size;
    return 0;
}

static size_t offset_of(struct type_reader *reader, const char *name, size_t size)
{
    for (size_t i = 0; i < reader->field_count; i++) {
        const struct field *field = &reader->fields[i];
        if (strcmp(field->name, name) != 0 || field->size != size ||
            field->offset > MAX_STRUCT_BYTES || size > MAX_STRUCT_BYTES)
            continue;
        if (field->offset + size > reader->extent)
            reader->extent = field->offset + size;
        return field->offset;
    }
    reader->failed = true;
    return 0;
}

/* Since Go 1.26 some pointers are kept twice, and the collector may clear the first copy. */
static size_t offset_of_pointer(struct type_reader *reader, const char *name)
{
    if (size_of(reader, name) == 2 * GO_WORD)
        return offset_of(reader, name, 2 * GO_WORD) + GO_WORD;
    return offset_of(reader, name, GO_WORD);
}

static void read_goroutine_types(struct type_reader *reader, struct go_layout *layout)
{
    open_struct(reader, "runtime.gobuf");
    layout->gobuf.sp = offset_of(reader, "sp", GO_WORD);
    layout->gobuf.pc = offset_of(reader, "pc", GO_WORD);
    layout->gobuf.g = offset_of(reader, "g", GO_WORD);
    if (reader->binary->table.abi == ABI_AARCH64)
        layout->gobuf.lr = offset_of(reader, "lr", GO_WORD);
    layout->gobuf.extent = reader->extent;

    open_struct(reader, "runtime.g");
    layout->g.stack = offset_of(reader, "stack", 2 * GO_WORD);
    layout->g.m = offset_of(reader, "m", GO_WORD);
    layout->g.sched = offset_of(reader, "sched", size_of(reader, "sched"));
    layout->g.syscallsp = offset_of(reader, "syscallsp", GO_WORD);
    layout->g.syscallpc = offset_of(reader, "syscallpc", GO_WORD);
    layout->g.atomicstatus = offset_of(reader, "atomicstatus", sizeof(uint32_t));
    layout->g.goid = offset_of(reader, "goid", GO_WORD);
    layout->g.waitreason = offset_of(reader, "waitreason", sizeof(uint8_t));
    layout->g.tracking_seq = offset_of(reader, "trackingSeq", sizeof(uint8_t));
    layout->g.startpc = offset_of(reader, "startpc", GO_WORD);
    layout->g.waiting = offset_of(reader, "waiting", GO_WORD);
    layout->g.extent = reader->extent;

    open_struct(reader, "runtime.m");
    layout->m.g0 = offset_of(reader, "g0", GO_WORD);
    layout->m.procid = offset_of(reader, "procid", GO_WORD);
    layout->m.curg = offset_of(reader, "curg", GO_WORD);
    layout->m.alllink = offset_of(reader, "alllink", GO_WORD);
    layout->m.syscalltick = offset_of(reader, "syscalltick", sizeof(uint32_t));
    layout->m.extent = reader->extent;
}

static void read_wait_types(struct type_reader *reader, struct go_layout *layout)
{
    open_struct(reader, "runtime.sudog");
    layout->sudog.g = offset_of(reader, "g", GO_WORD);
    layout->sudog.elem = offset_of_pointer(reader, "elem");
    layout->sudog.c = offset_of_pointer(reader, "c");
    layout->sudog.extent = reader->extent;

    if (!open_struct(reader, "runtime.pollDesc"))
        return;
    layout->poll_desc.fd = offset_of(reader, "fd", GO_WORD);
    layout->poll_desc.rg = offset_of(reader, "rg", GO_WORD);
    layout->poll_desc.wg = offset_of(reader, "wg", GO_WORD);
    /* The older wseq also changes with the write deadline, which only costs a look-up. */
    const char *sequence = size_of(reader, "fdseq") ? "fdseq" : "wseq";
    layout->poll_desc.sequence = offset_of(reader, sequence, GO_WORD);
    layout->poll_desc.extent = reader->extent;
}

bool go_layout_read(const struct language_host *host, const struct go_binary *binary,
                    struct go_layout *layout)
{
    struct type_reader *reader = NEW(struct type_reader);
    reader->binary = binary;
    block_cache_reset(&reader->memory, &host->memory, MAX_READS);
    *layout = (struct go_layout){0};
    read_goroutine_types(reader, layout);
    read_wait_types(reader, layout);
    bool failed = reader->failed || reader->memory.failed;
    free(reader);
    return !failed && layout->g.extent <= GO_MAX_G_BYTES &&
           layout->sudog.extent <= GO_MAX_SMALL_STRUCT &&
           layout->poll_desc.extent <= GO_MAX_SMALL_STRUCT;
}
