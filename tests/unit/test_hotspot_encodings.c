#include "unit.h"

#include "runtime/readers/hotspot/encodings.h"

#include <string.h>

#define STREAM(is_biased, ...)                                                                     \
    stream_of((const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[]){__VA_ARGS__}, is_biased)

static struct byte_stream stream_of(const uint8_t *bytes, size_t size, bool biased)
{
    return (struct byte_stream){.at = bytes, .end = bytes + size, .biased = biased};
}

TEST(hotspot_unsigned5_is_decoded_with_and_without_its_bias)
{
    struct byte_stream plain = STREAM(false, 0, 191, 192, 0, 255, 191, 255, 252, 252, 252, 252);
    assert_int_equal(stream_unsigned5(&plain), 0);
    assert_int_equal(stream_unsigned5(&plain), 191);
    assert_int_equal(stream_unsigned5(&plain), 192);
    assert_int_equal(stream_unsigned5(&plain), 255 + 191 * 64);
    assert_int_equal(stream_unsigned5(&plain), UINT32_MAX);
    assert_false(plain.failed);
    stream_unsigned5(&plain);
    assert_true(plain.failed);

    struct byte_stream biased = STREAM(true, 1, 191, 192, 1, 0);
    assert_int_equal(stream_unsigned5(&biased), 0);
    assert_int_equal(stream_unsigned5(&biased), 190);
    assert_int_equal(stream_unsigned5(&biased), 191);
    stream_unsigned5(&biased);
    assert_true(biased.failed);
}

TEST(hotspot_line_tables_may_step_backwards)
{
    /* Line 10 at bci 0, 12 at 8, and 7 at 4. */
    struct byte_stream table = STREAM(false, 255, 0, 20, 8 << 3 | 2, 255, 7, 9, 0);
    assert_int_equal(line_table_find(table, 3), 10);
    assert_int_equal(line_table_find(table, 4), 7);
    assert_int_equal(line_table_find(table, 7), 7);
    assert_int_equal(line_table_find(table, 100), 12);
    table.end--;
    assert_int_equal(line_table_find(table, 100), 0);
}

TEST(hotspot_field_streams_skip_the_optional_items)
{
    /* A static field with an initial value and a generic signature, and then an instance field. */
    struct byte_stream stream = STREAM(true, 6, 7, 113, 9, 6, 3, 4, 8, 9, 17, 1, 1);
    assert_true(field_stream_next(&stream).is_static);
    struct field_info field = field_stream_next(&stream);
    assert_false(field.is_static);
    assert_int_equal(field.name_index, 7);
    assert_int_equal(field.offset, 16);
    assert_false(stream.failed);
}

TEST(hotspot_class_names_lose_their_packages_and_addresses)
{
    const char *package;
    char nested[] = "java/util/Map$Entry", hidden[] = "Bank$$Lambda+0x00007f0c44000a08";
    assert_string_equal(class_name_split(nested, &package), "Map$Entry");
    assert_string_equal(package, "java.util");
    assert_string_equal(class_name_split(hidden, &package), "Bank$$Lambda");
    assert_string_equal(package, "");
}

TEST(hotspot_strings_become_whole_characters_of_utf8)
{
    char text[8];
    java_string_to_utf8((const uint8_t *)"caf\xe9", 4, false, text, sizeof text);
    assert_string_equal(text, "caf\u00e9");
    static const uint16_t units[] = {0xd83d, 0xde00, 0xdc00, 0x4e16};
    java_string_to_utf8((const uint8_t *)units, sizeof units, true, text, sizeof text);
    assert_string_equal(text, "\U0001f600?");
}
