#include "objects.h"

#include <string.h>

enum {
    TYPE_NAME_SIZE = 128,
    MAX_CHARACTERS = 1024, /* that are read of a string */
    MAX_TUPLE_LENGTH = 4096,
    MAX_UTF8_BYTES = 4,
    LOWEST_ADDRESS = 4096,
};

/* The bits of a string's state. Its kind is the size of a character. */
enum { KIND_SHIFT = 2, KIND_MASK = 7, STATE_COMPACT = 1 << 5, STATE_ASCII = 1 << 6 };

/* Several of these types are made at run time and have no symbol, so all go by name. */
static const struct known_type {
    enum py_type type;
    const char *name;
} known_types[] = {
    {PY_OTHER, ""},
    {PY_CODE, "code"},
    {PY_STRING, "str"},
    {PY_BYTES, "bytes"},
    {PY_INTEGER, "int"},
    {PY_TUPLE, "tuple"},
    {PY_DICT, "dict"},
    {PY_METHOD, "method"},
    {PY_METHOD, "builtin_function_or_method"},
    {PY_METHOD, "builtin_method"},
    {PY_LOCK, "_thread.lock"},
    {PY_RLOCK, "_thread.RLock"},
    {PY_SIMPLE_QUEUE, "_queue.SimpleQueue"},
    {PY_SEMLOCK, "_multiprocessing.SemLock"},
    {PY_BUFFERED_FILE, "_io.BufferedWriter"},
    {PY_BUFFERED_FILE, "_io.BufferedReader"},
    {PY_BUFFERED_FILE, "_io.BufferedRandom"},
};

static bool may_be_object(uint64_t address)
{
    return address >= LOWEST_ADDRESS && address % PY_WORD == 0;
}

static bool read_type_name(struct py_reader *reader, uint64_t type, char name[TYPE_NAME_SIZE])
{
    uint64_t text = py_word(reader, type + PY_TYPE_NAME);
    return block_cache_string(&reader->memory, text, name, TYPE_NAME_SIZE);
}

enum py_type py_type_of(struct py_reader *reader, uint64_t object)
{
    uint64_t type = may_be_object(object) ? py_word(reader, object + PY_OBJECT_TYPE) : 0;
    if (!may_be_object(type))
        return PY_OTHER;
    const struct known_type *found = map_get(&reader->types, type);
    if (found)
        return found->type;
    char name[TYPE_NAME_SIZE];
    if (!read_type_name(reader, type, name))
        return PY_OTHER;
    found = known_types;
    ARRAY_EACH (known, known_types)
        if (strcmp(known->name, name) == 0)
            found = known;
    py_cache_put(&reader->types, type, found);
    return found->type;
}

bool py_type_name(struct py_reader *reader, uint64_t object, char *name, size_t size)
{
    char whole[TYPE_NAME_SIZE];
    *name = '\0';
    if (!read_type_name(reader, py_word(reader, object + PY_OBJECT_TYPE), whole))
        return false;
    const char *dot = strrchr(whole, '.');
    const char *last = dot ? dot + 1 : whole;
    if (strlen(last) >= size)
        return false;
    memcpy(name, last, strlen(last) + 1);
    return true;
}

/* Returns the number of bytes. What UTF-8 or a C string cannot hold becomes '?'. */
static size_t encode_utf8(uint32_t character, char bytes[MAX_UTF8_BYTES])
{
    enum { FIRST_SURROGATE = 0xd800, LAST_SURROGATE = 0xdfff, LAST_CHARACTER = 0x10ffff };
    static const uint8_t lead_bits[MAX_UTF8_BYTES] = {0, 0xc0, 0xe0, 0xf0};
    if (!character || character > LAST_CHARACTER ||
        (character >= FIRST_SURROGATE && character <= LAST_SURROGATE))
        character = '?';
    size_t len = 1U + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = len - 1; i > 0; i--) {
        bytes[i] = (char)(0x80 | (character & 0x3f));
        character >>= 6;
    }
    bytes[0] = (char)(lead_bits[len - 1] | character);
    return len;
}

static void convert_text(const uint8_t *units, size_t count, size_t width, char *text, size_t size)
{
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t character = 0;
        memcpy(&character, units + i * width, width);
        char bytes[MAX_UTF8_BYTES];
        size_t len = encode_utf8(character, bytes);
        if (used + len >= size)
            break;
        memcpy(text + used, bytes, len);
        used += len;
    }
    text[used] = '\0';
}

bool py_string(struct py_reader *reader, uint64_t object, char *text, size_t size)
{
    *text = '\0';
    if (py_type_of(reader, object) != PY_STRING)
        return false;
    uint8_t state = block_cache_u8(&reader->memory, object + PY_STRING_STATE);
    size_t width = state >> KIND_SHIFT & KIND_MASK;
    if (!(state & STATE_COMPACT) || (width != 1 && width != 2 && width != 4))
        return false;
    uint64_t count = py_word(reader, object + PY_STRING_LENGTH);
    count = count < size ? count : size;
    count = count < MAX_CHARACTERS ? count : MAX_CHARACTERS;
    uint32_t start =
        state & STATE_ASCII ? reader->layout.object.ascii_text : reader->layout.object.other_text;
    uint8_t units[MAX_CHARACTERS * sizeof(uint32_t)];
    if (!block_cache_read(&reader->memory, object + start, units, count * width))
        return false;
    convert_text(units, count, width, text, size);
    return true;
}

uint64_t py_unsigned(struct py_reader *reader, uint64_t object)
{
    enum { DIGIT_BITS = 30, MAX_DIGITS = 3, SIGN_MASK = 3, TAG_BITS = 3 };
    if (py_type_of(reader, object) != PY_INTEGER)
        return 0;
    uint64_t digits = py_word(reader, object + PY_OBJECT_SIZE);
    if (py_is_since(reader, 12))
        digits = digits & SIGN_MASK ? 0 : digits >> TAG_BITS;
    if (digits > MAX_DIGITS)
        return 0;
    uint64_t value = 0;
    for (size_t i = digits; i-- > 0;) {
        if (value > UINT64_MAX >> DIGIT_BITS)
            return 0;
        uint64_t digit = object + PY_LONG_DIGITS + i * sizeof(uint32_t);
        value = value << DIGIT_BITS | block_cache_u32(&reader->memory, digit);
    }
    return value;
}

size_t py_tuple_length(struct py_reader *reader, uint64_t tuple)
{
    if (py_type_of(reader, tuple) != PY_TUPLE)
        return 0;
    uint64_t length = py_word(reader, tuple + PY_OBJECT_SIZE);
    return length <= MAX_TUPLE_LENGTH ? length : 0;
}

uint64_t py_tuple_item(struct py_reader *reader, uint64_t tuple, size_t index)
{
    return py_word(reader, tuple + reader->layout.object.tuple_items + index * PY_WORD);
}
