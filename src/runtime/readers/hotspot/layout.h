/* Where one JVM keeps what the reader needs. layout.def lists it. */
#pragma once

#include "vm_tables.h"

struct vm_layout {
    int version; /* 11, 17, 21 or 25 */
#define VM(member, since, until, ...) uint64_t member;
#include "layout.def"
#undef VM
};

/* Returns false unless the JVM is of a known version, and its tables have all that is needed. */
bool vm_layout_read(struct vm_layout *layout, const struct vm_tables *tables,
                    struct block_cache *cache);
/* Whether the JVM has a boolean -XX: option of that name, and it is on. */
bool vm_flag_is_on(const struct vm_layout *layout, struct block_cache *cache, const char *name);
