#include "encodings.h"

#include <string.h>

enum {
    UNSIGNED5_BYTES = 5,
    UNSIGNED5_BITS = 6,
    UNSIGNED5_CONTINUES = 192, /* a byte from here up is followed by another */

    LINE_TABLE_END = 0,
    LINE_TABLE_ESCAPE = 255, /* two signed numbers follow */
    LINE_STEP_BITS = 3,      /* of any other byte; the rest is the step of the bytecode index */

    ACCESS_STATIC = 0x8,
    FIELD_TAG_BITS = 2,
    /* A field has one more number for each: initial value, generic signature, contention group. */
    FIELD_OPTIONAL_ITEMS = 1 << 0 | 1 << 2 | 1 << 4,

    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_BITS = 10,
    FIRST_SUPPLEMENTARY = 0x10000,
};

static uint8_t next_byte(struct byte_stream *stream)
{
    if (stream->at < stream->end)
        return *stream->at++;
    stream->failed = true;
    return 0;
}

static uint32_t next_u16(struct byte_stream *stream)
{
    uint32_t low = next_byte(stream);
    return low | (uint32_t)next_byte(stream) << 8;
}

uint32_t stream_unsigned5(struct byte_stream *stream)
{
    uint32_t sum = 0;
    for (int i = 0; i < UNSIGNED5_BYTES; i++) {
        uint32_t byte = next_byte(stream);
        if (stream->biased && !byte)
            stream->failed = true;
        if (stream->failed)
            return 0;
        sum += (byte - stream->biased) << (UNSIGNED5_BITS * i);
        if (byte < UNSIGNED5_CONTINUES)
            break;
    }
    return sum;
}

/* The sign is in the lowest bit. The result is in two's complement. */
static uint32_t next_signed(struct byte_stream *stream)
{
    uint32_t coded = stream_unsigned5(stream);
    return (coded >> 1) ^ -(coded & 1);
}

/* The entries need not be in order: the answer is that of the nearest one at or before `bci`. */
int line_table_find(struct byte_stream table, uint32_t bci)
{
    uint32_t start = 0, line = 0, best_start = 0, best_line = 0;
    for (uint8_t byte; (byte = next_byte(&table)) != LINE_TABLE_END;) {
        if (byte == LINE_TABLE_ESCAPE) {
            start += next_signed(&table);
            line += next_signed(&table);
        } else {
            start += byte >> LINE_STEP_BITS;
            line += byte & ((1U << LINE_STEP_BITS) - 1);
        }
        if (start <= bci && start >= best_start) {
            best_start = start;
            best_line = line;
        }
        if (start == bci)
            break;
    }
    return table.failed || best_line > UINT16_MAX ? 0 : (int)best_line;
}

struct field_info field_stream_next(struct byte_stream *stream)
{
    struct field_info field = {.name_index = stream_unsigned5(stream)};
    stream_unsigned5(stream); /* the signature */
    field.offset = stream_unsigned5(stream);
    field.is_static = stream_unsigned5(stream) & ACCESS_STATIC;
    uint32_t flags = stream_unsigned5(stream);
    for (int i = __builtin_popcount(flags & FIELD_OPTIONAL_ITEMS); i > 0; i--)
        stream_unsigned5(stream);
    return field;
}

struct field_info field_array_next(struct byte_stream *stream)
{
    struct field_info field = {.is_static = next_u16(stream) & ACCESS_STATIC};
    field.name_index = next_u16(stream);
    next_u16(stream); /* the signature */
    next_u16(stream); /* the initial value */
    uint32_t low = next_u16(stream);
    field.offset = (low | next_u16(stream) << 16) >> FIELD_TAG_BITS;
    return field;
}

const char *class_name_split(char *name, const char **package)
{
    char *address = strstr(name, "+0x");
    if (address)
        *address = '\0';
    char *last = strrchr(name, '/');
    *package = last ? name : "";
    if (!last)
        return name;
    *last = '\0';
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    return last + 1;
}

static bool is_surrogate(uint32_t unit, uint32_t first)
{
    return unit >> SURROGATE_BITS == first >> SURROGATE_BITS;
}

static uint32_t next_utf16(struct byte_stream *stream)
{
    uint32_t unit = next_u16(stream);
    if (!is_surrogate(unit, HIGH_SURROGATE))
        return is_surrogate(unit, LOW_SURROGATE) ? '?' : unit;
    struct byte_stream ahead = *stream;
    uint32_t low = next_u16(&ahead);
    if (!is_surrogate(low, LOW_SURROGATE))
        return '?';
    *stream = ahead;
    return FIRST_SUPPLEMENTARY + ((unit - HIGH_SURROGATE) << SURROGATE_BITS) + low - LOW_SURROGATE;
}

static size_t encode_utf8(uint32_t character, char bytes[4])
{
    static const uint8_t first_byte[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t more = (size_t)(character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = more; i > 0; i--, character >>= 6)
        bytes[i] = (char)(0x80 | (character & 0x3f));
    bytes[0] = (char)(first_byte[more] | character);
    return more + 1;
}

void java_string_to_utf8(const uint8_t *bytes, size_t len, bool utf16, char *text, size_t size)
{
    struct byte_stream stream = {.at = bytes, .end = bytes + len};
    size_t used = 0;
    while (stream.at < stream.end) {
        uint32_t character = utf16 ? next_utf16(&stream) : next_byte(&stream);
        char encoded[4];
        size_t count = encode_utf8(character ? character : '?', encoded);
        if (used + count >= size)
            break;
        memcpy(text + used, encoded, count);
        used += count;
    }
    text[used] = '\0';
}
