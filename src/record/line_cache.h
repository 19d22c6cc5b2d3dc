/* Parses lines of JSON, and reuses the result for a line that differs from an earlier one only in
 * its integers. Most of a recording's lines do, and parsing is most of the time of a replay. */
#pragma once

#include "threadtop/base/map.h"

#include <jansson.h>

/* All zeros is empty. */
struct line_cache {
    struct indexes seen; /* the shapes; one is parsed when it comes again */
    struct map by_shape;
    VEC(char) shape; /* the last line without its integers */
    VEC(json_int_t) integers;
};

/* As json_loadb(). The result must not be changed, and holds good until the next call. */
json_t *line_cache_parse(struct line_cache *cache, const char *text, size_t len,
                         json_error_t *problem);
void line_cache_free(struct line_cache *cache);
