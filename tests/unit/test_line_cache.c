#include "unit.h"

#include "record/line_cache.h"

#include <string.h>

TEST(a_cached_line_equals_a_parsed_one)
{
    static const char *const values[] = {"0",
                                         "7",
                                         "42",
                                         "007",
                                         "-3",
                                         "1.5",
                                         "1e3",
                                         "999999999999999999",
                                         "9223372036854775807",
                                         "99999999999999999999",
                                         "\"a:1,\"",
                                         "\"a:42,\"",
                                         "\"a:7}\"",
                                         "[1,2]",
                                         "{\"n\":7}",
                                         "{\"n\":0}",
                                         "null",
                                         " 7",
                                         "7 ",
                                         ""};
    static const char *const keys[] = {"a", "b", "c:7,"};
    struct line_cache cache = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        char text[256] = "{";
        size_t len = 1;
        for (uint64_t left = 1 + unit_random(&seed, 3); left--;)
            len +=
                (size_t)snprintf(text + len, sizeof text - len, "\"%s\":%s%c",
                                 keys[unit_random(&seed, ARRAY_LEN(keys))],
                                 values[unit_random(&seed, ARRAY_LEN(values))], left ? ',' : '}');
        json_error_t problem;
        json_t *cached = line_cache_parse(&cache, text, len, &problem);
        json_t *parsed = json_loadb(text, len, 0, &problem);
        if (parsed ? !json_equal(cached, parsed) : cached != NULL)
            fail_msg("%s", text);
        json_decref(cached);
        json_decref(parsed);
    }
    line_cache_free(&cache);
}
