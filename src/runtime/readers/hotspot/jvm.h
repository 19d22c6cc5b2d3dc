/* What all parts of the HotSpot reader share: the layout, and the memory of one reading. */
#pragma once

#include "layout.h"

enum { WORD = sizeof(uint64_t) };

struct jvm {
    const struct language_host *host;
    enum abi abi;
    struct vm_layout vm;
    nanos now; /* when this reading began */
    /* It is emptied for each reading. A failed check sets its `failed`, as a failed read does. */
    struct block_cache cache;
};

static inline uint8_t jvm_u8(struct jvm *jvm, uint64_t address)
{
    return block_cache_u8(&jvm->cache, address);
}

static inline uint16_t jvm_u16(struct jvm *jvm, uint64_t address)
{
    return block_cache_u16(&jvm->cache, address);
}

static inline uint32_t jvm_u32(struct jvm *jvm, uint64_t address)
{
    return block_cache_u32(&jvm->cache, address);
}

static inline uint64_t jvm_word(struct jvm *jvm, uint64_t address)
{
    return block_cache_u64(&jvm->cache, address);
}

/* Marks the reading as torn unless `condition` holds. Returns whether the reading is still good. */
static inline bool jvm_check(struct jvm *jvm, bool condition)
{
    if (!condition)
        jvm->cache.failed = true;
    return !jvm->cache.failed;
}

static inline bool jvm_torn(const struct jvm *jvm)
{
    return jvm->cache.failed;
}

/* After an attempt that may fail without harm to the reading. Returns whether it did fail. */
static inline bool jvm_recover(struct jvm *jvm)
{
    bool failed = jvm->cache.failed;
    jvm->cache.failed = false;
    return failed;
}

static inline bool jvm_biases_unsigned5(const struct jvm *jvm)
{
    return jvm->vm.version >= 21;
}
