#include "line_cache.h"

#include <stdbool.h>
#include <stdio.h>

/* Longer than any integer that is taken out of a line. */
#define FIRST_MARKER 1000000000000000000LL

enum { MAX_SHAPES = 4096, MAX_CACHED_LINE = 512, MAX_DIGITS = 18, MARKER_SIZE = 20 };

struct parsed {
    json_t *line;
    size_t count;
    json_t *integers[]; /* its members, in order */
};

/* The length of a plain integer that ends its member; 0 if the text begins with anything else. */
static size_t integer_at(const char *text, size_t len, json_int_t *value)
{
    size_t digits = 0;
    for (*value = 0;
         digits < len && digits < MAX_DIGITS && text[digits] >= '0' && text[digits] <= '9';
         digits++)
        *value = *value * 10 + (text[digits] - '0');
    bool ends = digits < len && (text[digits] == ',' || text[digits] == '}');
    return ends && (digits == 1 || *text != '0') ? digits : 0;
}

/* Each integer after a colon becomes a NUL, which no valid line has. */
static uint64_t take_shape(struct line_cache *cache, const char *text, size_t len)
{
    char *shape = VEC_RESERVE(cache->shape, len);
    size_t kept = 0;
    cache->integers.len = 0;
    for (size_t at = 0; at < len;) {
        shape[kept++] = text[at++];
        json_int_t value = 0;
        size_t digits = text[at - 1] == ':' ? integer_at(text + at, len - at, &value) : 0;
        if (digits) {
            VEC_PUSH(cache->integers, value);
            shape[kept++] = '\0';
            at += digits;
        }
    }
    cache->shape.len = kept;
    return hash_bytes(cache->integers.len, shape, kept);
}

/* Parses the shape with a marker for each integer. NULL unless every marker comes out as one of the
 * line's own members, in order: one could be within a string, for instance. */
static struct parsed *parse_shape(const struct line_cache *cache)
{
    char text[MAX_CACHED_LINE * MARKER_SIZE];
    size_t len = 0;
    json_int_t marker = FIRST_MARKER;
    VEC_EACH (byte, cache->shape) {
        if (*byte)
            text[len++] = *byte;
        else
            len += (size_t)snprintf(text + len, MARKER_SIZE, "%" JSON_INTEGER_FORMAT, marker++);
    }
    size_t count = cache->integers.len;
    struct parsed *parsed = mem_zeroed(1, sizeof *parsed + count * sizeof(json_t *));
    parsed->line = json_loadb(text, len, 0, NULL);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (parsed->line, key, value)
        if (parsed->count < count &&
            json_integer_value(value) == FIRST_MARKER + (json_int_t)parsed->count)
            parsed->integers[parsed->count++] = value;
    if (parsed->line && parsed->count == count && marker == FIRST_MARKER + (json_int_t)count)
        return parsed;
    json_decref(parsed->line);
    free(parsed);
    return NULL;
}

static void forget_shapes(struct line_cache *cache)
{
    size_t cursor = 0;
    for (struct parsed *parsed; (parsed = map_next(&cache->by_shape, &cursor));)
        json_decref(parsed->line);
    map_free_all(&cache->by_shape);
    indexes_free(&cache->seen);
}

json_t *line_cache_parse(struct line_cache *cache, const char *text, size_t len,
                         json_error_t *problem)
{
    if (len > MAX_CACHED_LINE)
        return json_loadb(text, len, 0, problem);
    uint64_t shape = take_shape(cache, text, len);
    struct parsed *parsed = map_get(&cache->by_shape, shape);
    if (!parsed) {
        /* Many lines, such as those with a checksum or a name, are the only ones of their shape. */
        if (cache->seen.map.len >= MAX_SHAPES)
            forget_shapes(cache);
        size_t next = cache->seen.map.len;
        parsed = indexes_find(&cache->seen, shape, next) < next ? parse_shape(cache) : NULL;
        if (!parsed)
            return json_loadb(text, len, 0, problem);
        map_put(&cache->by_shape, shape, parsed);
    }
    for (size_t i = 0; i < parsed->count; i++)
        json_integer_set(parsed->integers[i], cache->integers.at[i]);
    return json_incref(parsed->line);
}

void line_cache_free(struct line_cache *cache)
{
    forget_shapes(cache);
    VEC_FREE(cache->shape);
    VEC_FREE(cache->integers);
}
