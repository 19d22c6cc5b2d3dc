/* Decoders of HotSpot's compressed tables and of its names. They work on copies, and read nothing
 * from the target. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A read past the end gives 0 and sets `failed`. */
struct byte_stream {
    const uint8_t *at, *end;
    bool biased; /* UNSIGNED5 leaves out the zero byte, as it does from version 20 */
    bool failed;
};

/* A number in the UNSIGNED5 coding of Pack200. */
uint32_t stream_unsigned5(struct byte_stream *stream);

/* The source line of a bytecode index, from a method's line table; 0 if it has none. */
int line_table_find(struct byte_stream table, uint32_t bci);

struct field_info {
    uint32_t name_index; /* in the class's constant pool */
    uint32_t offset;     /* in the object */
    bool is_static;
};
/* The next field of InstanceKlass::_fieldinfo_stream, from version 21. */
struct field_info field_stream_next(struct byte_stream *stream);
/* The next field of InstanceKlass::_fields, up to version 17. */
struct field_info field_array_next(struct byte_stream *stream);

/* Splits "java/util/Map$Entry" in place, and returns "Map$Entry". `package` becomes "java.util", or
 * "" for none. The address in the name of a hidden class is dropped. */
const char *class_name_split(char *name, const char **package);

/* Converts the bytes of a java.lang.String to UTF-8, and cuts it at a whole character. */
void java_string_to_utf8(const uint8_t *bytes, size_t len, bool utf16, char *text, size_t size);
