#include "dicts.h"

#include "objects.h"

#include <string.h>

enum {
    MAX_ENTRIES = 2048,   /* later ones are not looked at */
    MAX_ATTRIBUTES = 128, /* likewise, in a search by name */
    KEY_SIZE = 16,
};

/* PyDictKeysObject: a header, a hash table of indexes, and the entries in order of insertion. */
enum { OLD_KEYS_SIZE = 8, OLD_KEYS_COUNT = 32, OLD_KEYS_INDEXES = 40 }; /* to 3.10 */
enum { KEYS_LOG2_INDEX_BYTES = 9, KEYS_KIND = 10, KEYS_COUNT = 24, KEYS_INDEXES = 32 };
enum { KEYS_GENERAL = 0, MAX_LOG2_INDEX_BYTES = 32 };

/* From 3.11 an instance has its dictionary, or only its values, in front of its header. From 3.13
 * the values follow the instance. */
enum { MANAGED_DICT_BEFORE = 24, MANAGED_VALUES_BEFORE = 32, VALUES_VALID = 3 };
enum { TYPE_INLINE_VALUES = 1 << 2, TYPE_MANAGED_DICT = 1 << 4 };

static const char *const attribute_names[PY_ATTRIBUTES] = {
    [PY_ATTRIBUTE_NAME] = "_name",
    [PY_ATTRIBUTE_NATIVE_ID] = "_native_id",
    [PY_ATTRIBUTE_OWNER] = "owner",
};

static uint64_t old_index_bytes(uint64_t size)
{
    if (size <= UINT8_MAX)
        return size;
    return size * (size <= UINT16_MAX ? sizeof(uint16_t) : sizeof(uint32_t));
}

/* `values` is 0 if they are in the entries, beside the keys. */
static struct py_entries entries_of(struct py_reader *reader, uint64_t keys, uint64_t values)
{
    uint64_t count, start;
    bool has_hashes = true;
    if (py_is_since(reader, 11)) {
        uint8_t log2_bytes = block_cache_u8(&reader->memory, keys + KEYS_LOG2_INDEX_BYTES);
        if (log2_bytes > MAX_LOG2_INDEX_BYTES)
            return (struct py_entries){0};
        has_hashes = block_cache_u8(&reader->memory, keys + KEYS_KIND) == KEYS_GENERAL;
        count = py_word(reader, keys + KEYS_COUNT);
        start = keys + KEYS_INDEXES + ((uint64_t)1 << log2_bytes);
    } else {
        count = py_word(reader, keys + OLD_KEYS_COUNT);
        start = keys + OLD_KEYS_INDEXES + old_index_bytes(py_word(reader, keys + OLD_KEYS_SIZE));
    }
    size_t hash_size = has_hashes ? PY_WORD : 0;
    struct py_entries entries = {.count = count < MAX_ENTRIES ? count : MAX_ENTRIES,
                                 .first_key = start + hash_size,
                                 .key_stride = hash_size + PY_WORD + PY_WORD};
    entries.first_value =
        values ? values + reader->layout.object.dict_values_items : entries.first_key + PY_WORD;
    entries.value_stride = values ? PY_WORD : entries.key_stride;
    return entries;
}

struct py_entries py_dict_entries(struct py_reader *reader, uint64_t dict)
{
    if (py_type_of(reader, dict) != PY_DICT)
        return (struct py_entries){0};
    return entries_of(reader, py_word(reader, dict + PY_DICT_KEYS),
                      py_word(reader, dict + PY_DICT_VALUES));
}

/* The values of an instance that has no dictionary of its own; otherwise 0. */
static uint64_t bare_values(struct py_reader *reader, uint64_t object, uint64_t type)
{
    uint64_t dict = py_word(reader, object - MANAGED_DICT_BEFORE);
    if (reader->layout.minor == 12)
        return dict & 1 ? dict + 1 : 0;
    if (dict)
        return 0;
    if (reader->layout.minor == 11)
        return py_word(reader, object - MANAGED_VALUES_BEFORE);
    if (!(py_word(reader, type + PY_TYPE_FLAGS) & TYPE_INLINE_VALUES))
        return 0;
    uint64_t values = object + py_word(reader, type + PY_TYPE_BASIC_SIZE);
    return block_cache_u8(&reader->memory, values + VALUES_VALID) ? values : 0;
}

struct py_entries py_instance_entries(struct py_reader *reader, uint64_t object)
{
    uint64_t type = py_word(reader, object + PY_OBJECT_TYPE);
    if (py_is_since(reader, 11) && py_word(reader, type + PY_TYPE_FLAGS) & TYPE_MANAGED_DICT) {
        uint64_t values = bare_values(reader, object, type);
        if (!values)
            return py_dict_entries(reader, py_word(reader, object - MANAGED_DICT_BEFORE));
        uint64_t keys = py_word(reader, type + reader->layout.object.type_cached_keys);
        return entries_of(reader, keys, values);
    }
    int64_t offset = (int64_t)py_word(reader, type + PY_TYPE_DICT_OFFSET);
    if (offset <= 0)
        return (struct py_entries){0};
    return py_dict_entries(reader, py_word(reader, object + (uint64_t)offset));
}

static bool is_key_of(struct py_reader *reader, uint64_t key, enum py_attribute attribute)
{
    char text[KEY_SIZE];
    return py_string(reader, key, text, sizeof text) &&
           strcmp(text, attribute_names[attribute]) == 0;
}

/* With `only_known`, it reads no key but the one that was found the last time. */
static uint64_t find_slot(struct py_reader *reader, const struct py_entries *entries,
                          enum py_attribute attribute, bool only_known)
{
    for (size_t i = 0; i < entries->count && i < MAX_ATTRIBUTES; i++) {
        uint64_t key = py_entry_key(reader, entries, i);
        if (only_known && key != reader->attribute_keys[attribute])
            continue;
        if (is_key_of(reader, key, attribute)) {
            reader->attribute_keys[attribute] = key;
            return py_entry_slot(entries, i);
        }
    }
    return 0;
}

uint64_t py_attribute(struct py_reader *reader, uint64_t object, enum py_attribute attribute)
{
    struct py_entries entries = py_instance_entries(reader, object);
    uint64_t slot = find_slot(reader, &entries, attribute, true);
    if (!slot)
        slot = find_slot(reader, &entries, attribute, false);
    return slot ? py_word(reader, slot) : 0;
}
