/* The tables in which libjvm describes its own structures for debuggers (gHotSpotVMStructs and its
 * like). */
#pragma once

#include "../block_cache.h"
#include "../language_ops.h"

#define JVM_MODULES "libjvm.so*"

/* All zeros is an empty one. */
struct vm_tables {
    struct map values; /* of uint64_t, by the hash of a name */
    struct arena arena;
};

/* ATTACH_NOT_YET until libjvm's constructors have filled the tables. */
enum attach_result vm_tables_read(struct vm_tables *tables, const struct language_host *host,
                                  struct block_cache *cache);
/* "Type::field" gives a field's offset, or its address if it is static. "sizeof Type" gives a size,
 * and a constant's name its value. */
bool vm_tables_get(const struct vm_tables *tables, const char *name, uint64_t *value);
void vm_tables_free(struct vm_tables *tables);
