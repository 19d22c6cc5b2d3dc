#include "pclntab.h"

#include "threadtop/base/mem.h"
#include "threadtop/symbols/aarch64_code.h"

enum {
    HEADER_PADDING = 4,
    HEADER_INSTRUCTION_UNIT = 6,
    HEADER_POINTER_SIZE = 7,
    HEADER_FUNCTION_COUNT = 8,
    HEADER_NAMES = 32,
    HEADER_UNITS = 40,
    HEADER_FILES = 48,
    HEADER_VALUES = 56,
    HEADER_FUNCTIONS = 64,

    INDEX_ENTRY_SIZE = 8, /* the offsets of a function's code and of its record */

    /* Fields of a function's record, runtime._func. The last three count from its end. */
    RECORD_NAME = 4,
    RECORD_SP_TABLE = 16,
    RECORD_FILE_TABLE = 20,
    RECORD_LINE_TABLE = 24,
    RECORD_PCDATA_COUNT = 28,
    RECORD_UNIT = 32,
    RECORD_ID_FROM_END = 4,
    RECORD_FLAGS_FROM_END = 3,
    RECORD_FUNCDATA_COUNT_FROM_END = 1,

    PCDATA_INLINE_INDEX = 2,
    FUNCDATA_INLINE_TREE = 3,

    MAX_STRING = 1 << 16, /* the names of generic functions spell out their types */
    MAX_TABLE_BYTES = 1 << 20,
};

/* The size of a function's record, and the layout of runtime.inlinedCall. */
struct pclntab_format {
    uint32_t magic;
    size_t record_size;
    size_t call_size, call_id, call_name, call_parent_pc;
};

static const struct pclntab_format formats[] = {
    /* Go 1.18 and 1.19 */
    {.magic = 0xfffffff0,
     .record_size = 40,
     .call_size = 20,
     .call_id = 2,
     .call_name = 12,
     .call_parent_pc = 16},
    /* Go 1.20 and later */
    {.magic = 0xfffffff1,
     .record_size = 44,
     .call_size = 16,
     .call_id = 0,
     .call_name = 4,
     .call_parent_pc = 8},
};

uint8_t pclntab_instruction_unit(enum abi abi)
{
    return abi == ABI_AARCH64 ? AARCH64_INSTRUCTION : 1;
}

bool pclntab_open(struct pclntab *table, struct go_bytes bytes, enum abi abi)
{
    *table = (struct pclntab){
        .abi = abi,
        .function_count = go_u64(bytes, HEADER_FUNCTION_COUNT),
        .names_offset = go_u64(bytes, HEADER_NAMES),
        .names = go_bytes_from(bytes, go_u64(bytes, HEADER_NAMES)),
        .units = go_bytes_from(bytes, go_u64(bytes, HEADER_UNITS)),
        .files = go_bytes_from(bytes, go_u64(bytes, HEADER_FILES)),
        .values = go_bytes_from(bytes, go_u64(bytes, HEADER_VALUES)),
        .functions = go_bytes_from(bytes, go_u64(bytes, HEADER_FUNCTIONS)),
    };
    ARRAY_EACH (format, formats)
        if (format->magic == go_u32(bytes, 0))
            table->format = format;
    if (!table->format || (uint16_t)go_u32(bytes, HEADER_PADDING) ||
        go_u8(bytes, HEADER_INSTRUCTION_UNIT) != pclntab_instruction_unit(abi) ||
        go_u8(bytes, HEADER_POINTER_SIZE) != GO_WORD)
        return false;
    /* The parts follow each other, so each ends where the next begins. */
    struct go_bytes *parts[] = {&table->names, &table->units, &table->files, &table->values,
                                &table->functions};
    for (size_t i = 0; i + 1 < ARRAY_LEN(parts); i++) {
        if (parts[i]->size <= parts[i + 1]->size)
            return false;
        parts[i]->size -= parts[i + 1]->size;
    }
    return table->function_count &&
           table->function_count < table->functions.size / INDEX_ENTRY_SIZE;
}

bool pclntab_is_before_1_20(const struct pclntab *table)
{
    return table->format == &formats[0];
}

/* NULL unless a string begins at that offset. */
static const char *string_at(struct go_bytes strings, uint32_t offset)
{
    struct go_bytes text = go_bytes_first(go_bytes_from(strings, offset), MAX_STRING);
    if (!text.at || (offset && go_u8(strings, offset - 1)) || !memchr(text.at, '\0', text.size))
        return NULL;
    return (const char *)text.at;
}

static uint64_t entry_of(const struct pclntab *table, size_t index)
{
    return table->text + go_u32(table->functions, index * INDEX_ENTRY_SIZE);
}

static bool function_by_index(const struct pclntab *table, size_t index,
                              struct go_function *function)
{
    uint32_t offset = go_u32(table->functions, index * INDEX_ENTRY_SIZE + sizeof(uint32_t));
    struct go_bytes record = go_bytes_from(table->functions, offset);
    size_t size = table->format->record_size;
    *function = (struct go_function){
        .entry = entry_of(table, index),
        .end = entry_of(table, index + 1),
        .name = string_at(table->names, go_u32(record, RECORD_NAME)),
        .id = go_u8(record, size - RECORD_ID_FROM_END),
        .flags = go_u8(record, size - RECORD_FLAGS_FROM_END),
        .record = record,
    };
    return record.size >= size && function->name && function->entry < function->end;
}

bool pclntab_function_at(const struct pclntab *table, uint64_t pc, struct go_function *function)
{
    size_t low = 0, high = table->function_count;
    if (pc < entry_of(table, low) || pc >= entry_of(table, high))
        return false;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (entry_of(table, middle) <= pc)
            low = middle;
        else
            high = middle;
    }
    return function_by_index(table, low, function);
}

bool pclntab_function_named(const struct pclntab *table, const char *name, size_t *index,
                            struct go_function *function)
{
    while (*index < table->function_count) {
        bool valid = function_by_index(table, *index, function);
        ++*index;
        if (valid && !strcmp(function->name, name))
            return true;
    }
    return false;
}

/* Consumes a number of seven bits a byte. It is 0 at the end of the bytes. */
static uint32_t next_varint(struct go_bytes *bytes)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint8_t byte = go_u8(*bytes, 0);
        *bytes = go_bytes_from(*bytes, 1);
        value |= (uint32_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            break;
    }
    return value;
}

/* Looks `pc` up in a table of pairs: a zigzag-coded change of the value, and the length of code for
 * which the new value holds. Returns -1 if the table has no value for it. */
static int32_t value_at(const struct pclntab *table, const struct go_function *function,
                        uint32_t table_offset, uint64_t pc)
{
    if (!table_offset)
        return -1;
    struct go_bytes pairs =
        go_bytes_first(go_bytes_from(table->values, table_offset), MAX_TABLE_BYTES);
    uint32_t value = UINT32_MAX;
    uint64_t end = function->entry;
    for (bool first = true; pairs.size; first = false) {
        uint32_t change = next_varint(&pairs);
        if (!change && !first)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += (uint64_t)next_varint(&pairs) * pclntab_instruction_unit(table->abi);
        if (pc < end)
            return (int32_t)value;
    }
    return -1;
}

int32_t pclntab_frame_size(const struct pclntab *table, const struct go_function *function,
                           uint64_t pc)
{
    int32_t size = value_at(table, function, go_u32(function->record, RECORD_SP_TABLE), pc);
    return size < 0 ? -1 : size;
}

static struct go_source_frame position_at(const struct pclntab *table,
                                          const struct go_function *function, uint64_t pc)
{
    int32_t file = value_at(table, function, go_u32(function->record, RECORD_FILE_TABLE), pc);
    int32_t line = value_at(table, function, go_u32(function->record, RECORD_LINE_TABLE), pc);
    uint64_t slot = (uint64_t)go_u32(function->record, RECORD_UNIT) + (uint32_t)file;
    uint64_t offset = slot * sizeof(uint32_t);
    if (file < 0 || line < 0 || !go_bytes_has(table->units, offset, sizeof(uint32_t)))
        return (struct go_source_frame){0};
    return (struct go_source_frame){.file = string_at(table->files, go_u32(table->units, offset)),
                                    .line = line};
}

/* A record is followed by the offsets of its pcdata tables, and then by those of its funcdata. */
static uint32_t trailing_offset(const struct pclntab *table, const struct go_function *function,
                                uint64_t index)
{
    return go_u32(function->record, table->format->record_size + index * sizeof(uint32_t));
}

/* The innermost call that is inlined at `pc`, as an index in the inline tree; negative for none. */
static int32_t inline_index(const struct pclntab *table, const struct go_function *function,
                            uint64_t pc)
{
    if (go_u32(function->record, RECORD_PCDATA_COUNT) <= PCDATA_INLINE_INDEX)
        return -1;
    return value_at(table, function, trailing_offset(table, function, PCDATA_INLINE_INDEX), pc);
}

static struct go_bytes inline_tree(const struct pclntab *table, const struct go_function *function)
{
    size_t count_offset = table->format->record_size - RECORD_FUNCDATA_COUNT_FROM_END;
    if (go_u8(function->record, count_offset) <= FUNCDATA_INLINE_TREE)
        return (struct go_bytes){0};
    uint64_t index = (uint64_t)go_u32(function->record, RECORD_PCDATA_COUNT) + FUNCDATA_INLINE_TREE;
    return go_bytes_from(table->funcdata, trailing_offset(table, function, index));
}

size_t pclntab_frames(const struct pclntab *table, const struct go_function *function, uint64_t pc,
                      struct go_source_frame *frames, size_t max)
{
    const struct pclntab_format *format = table->format;
    struct go_bytes tree = inline_tree(table, function);
    for (size_t count = 0; count < max; count++) {
        struct go_source_frame *frame = &frames[count];
        *frame = position_at(table, function, pc);
        int32_t index = inline_index(table, function, pc);
        if (index < 0) {
            frame->name = function->name;
            frame->id = function->id;
            return count + 1;
        }
        struct go_bytes call = go_bytes_from(tree, (uint64_t)index * format->call_size);
        frame->name = string_at(table->names, go_u32(call, format->call_name));
        frame->id = go_u8(call, format->call_id);
        /* The compiler leaves an instruction that has the position of the call. */
        pc = function->entry + go_u32(call, format->call_parent_pc);
        if (call.size < format->call_size || !frame->name || pc >= function->end)
            return 0;
    }
    return 0;
}
