/* What the CPython reader keeps of one process. */
#pragma once

#include "../block_cache.h"
#include "../language_ops.h"
#include "layout.h"

/* A cache with this many entries is emptied. */
enum { PY_MAX_CACHED = 1 << 15 };

/* The attributes that are read by name. */
enum py_attribute { PY_ATTRIBUTE_NAME, PY_ATTRIBUTE_NATIVE_ID, PY_ATTRIBUTE_OWNER, PY_ATTRIBUTES };

struct py_reader {
    const struct language_host *host;
    struct py_layout layout;
    uint64_t runtime;     /* _PyRuntime */
    uint32_t pthread_tid; /* where the C library has a thread's id; 0 if not known */
    char *module;         /* the base name of the file that has the interpreter; owned */
    struct block_cache memory;

    struct map types;           /* objects.c: a type's address to its row of known types */
    struct map frames;          /* code.c: a code object's hash and a position to its frame */
    struct map library_code;    /* code.c: the hashes of the standard library's functions */
    struct map interpreters;    /* threads.c: an interpreter's address to its thread states */
    struct map lock_names;      /* lock_names.c: by the lock's address */
    struct map exclusive_locks; /* locks.c: the plain locks that are known not to be signals */
    uint64_t attribute_keys[PY_ATTRIBUTES]; /* dicts.c: the string that each was last found by */
};

static inline uint64_t py_word(struct py_reader *reader, uint64_t address)
{
    return block_cache_u64(&reader->memory, address);
}

static inline int32_t py_int(struct py_reader *reader, uint64_t address)
{
    return (int32_t)block_cache_u32(&reader->memory, address);
}

static inline bool py_is_since(const struct py_reader *reader, int minor)
{
    return reader->layout.minor >= minor;
}

/* An object in a frame. From 3.14 the low bits say how it is referenced. */
static inline uint64_t py_reference(struct py_reader *reader, uint64_t address)
{
    enum { TAG_BITS = 3 };
    return py_word(reader, address) & ~(uint64_t)TAG_BITS;
}

/* For a cache whose values the map does not own. */
static inline void py_cache_put(struct map *cache, uint64_t key, const void *value)
{
    if (cache->len >= PY_MAX_CACHED)
        map_free(cache);
    map_put(cache, key, (void *)value);
}
