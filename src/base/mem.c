#include "threadtop/base/mem.h"

#include <stdio.h>
#include <string.h>

enum { CHUNK_BYTES = 16 * 1024, ALIGNMENT = 8, FIRST_CAPACITY = 4 };

struct arena_chunk {
    struct arena_chunk *next;
    size_t used, size;
    char bytes[];
};

static void *checked(void *block)
{
    if (!block)
        abort();
    return block;
}

void *mem_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *mem_resize(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, count ? count : 1, size));
}

char *mem_strdup(const char *text)
{
    return checked(strdup(text));
}

void *vec_reserve(void *at, size_t *cap, size_t need, size_t size)
{
    if (at && need <= *cap)
        return at;
    size_t grown = *cap < FIRST_CAPACITY ? FIRST_CAPACITY : *cap + *cap / 2;
    *cap = need > grown ? need : grown;
    return mem_resize(at, *cap, size);
}

void *arena_zeroed(struct arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    struct arena_chunk *chunk = arena->chunks;
    if (!chunk || chunk->size - chunk->used < size) {
        size_t room = size > CHUNK_BYTES ? size : CHUNK_BYTES;
        chunk = mem_resize(NULL, 1, sizeof *chunk + room);
        *chunk = (struct arena_chunk){.next = arena->chunks, .size = room};
        arena->chunks = chunk;
    }
    void *block = chunk->bytes + chunk->used;
    chunk->used += size;
    return memset(block, 0, size);
}

char *arena_strdup(struct arena *arena, const char *text)
{
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    return memcpy(arena_zeroed(arena, size), text, size);
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
    char *text = NULL;
    if (vasprintf(&text, format, args) < 0)
        abort();
    char *kept = arena_strdup(arena, text);
    free(text);
    return kept;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void arena_free(struct arena *arena)
{
    while (arena->chunks) {
        struct arena_chunk *next = arena->chunks->next;
        free(arena->chunks);
        arena->chunks = next;
    }
}
