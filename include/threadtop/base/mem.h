/* Allocation, growable arrays and arenas. Running out of memory aborts, so nothing returns NULL. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(&(array)[0]) item = (array); item < (array) + ARRAY_LEN(array); item++)
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

void *mem_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *mem_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *mem_strdup(const char *text) __attribute__((returns_nonnull));
#define NEW(type) ((type *)mem_zeroed(1, sizeof(type)))

/* A growable array; all zeros is an empty one. Growing it moves the elements. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        __typeof__(type) *at;                                                                      \
        size_t len, cap;                                                                           \
    }
void *vec_reserve(void *at, size_t *cap, size_t need, size_t size) __attribute__((returns_nonnull));
#define VEC_RESERVE(vec, need)                                                                     \
    ((vec).at = vec_reserve((vec).at, &(vec).cap, need, sizeof *(vec).at))
#define VEC_PUSH(vec, ...) (VEC_RESERVE(vec, (vec).len + 1), (vec).at[(vec).len++] = (__VA_ARGS__))
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(&*(vec).at) item = (vec).at; item && item < (vec).at + (vec).len; item++)
#define VEC_SORT(vec, compare)                                                                     \
    ((vec).len > 1 ? qsort((vec).at, (vec).len, sizeof *(vec).at, compare) : (void)0)
#define VEC_FREE(vec) (free((vec).at), (vec).at = NULL, (vec).len = (vec).cap = 0)

/* -1, 0 or 1, for comparison functions. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Allocations that never move, and are freed together; all zeros is an empty arena. */
struct arena {
    struct arena_chunk *chunks;
};
void *arena_zeroed(struct arena *arena, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text); /* NULL stays NULL */
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0);
void arena_free(struct arena *arena);
#define ARENA_NEW(arena, type) ((type *)arena_zeroed(arena, sizeof(type)))
