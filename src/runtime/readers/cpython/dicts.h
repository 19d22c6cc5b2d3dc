/* The entries of dictionaries, and the attributes of instances. */
#pragma once

#include "reader.h"

/* Where the keys and values are. All zeros has no entries. */
struct py_entries {
    size_t count;
    uint64_t first_key, first_value;
    size_t key_stride, value_stride;
};

struct py_entries py_dict_entries(struct py_reader *reader, uint64_t dict);
struct py_entries py_instance_entries(struct py_reader *reader, uint64_t object);

static inline uint64_t py_entry_key(struct py_reader *reader, const struct py_entries *entries,
                                    size_t index)
{
    return py_word(reader, entries->first_key + index * entries->key_stride);
}

/* The address of the pointer to the value. */
static inline uint64_t py_entry_slot(const struct py_entries *entries, size_t index)
{
    return entries->first_value + index * entries->value_stride;
}

/* 0 if the instance lacks it. */
uint64_t py_attribute(struct py_reader *reader, uint64_t object, enum py_attribute attribute);
