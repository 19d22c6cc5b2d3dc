/* Decodes ZGC's coloured pointers. ZGC moves objects while the program runs, and mends a pointer
 * only when it is next used, so a stale one is looked up in the collector's forwarding tables. */
#pragma once

#include "jvm.h"

enum { ZGC_YOUNG, ZGC_OLD, ZGC_GENERATIONS };

struct zgc {
    bool generational;
    uint64_t offset_mask;           /* the part of an address that is an offset in the heap */
    uint64_t good_mask_at;          /* the address of the colour that is now current */
    uint64_t maps[ZGC_GENERATIONS]; /* of ZForwarding pointers; without generations, the first */
    /* In a ZForwarding. */
    uint64_t start, alignment_shift, entry_count, entries;
};

/* Returns false if the layout is not known. `heap` is the CollectedHeap. */
bool zgc_init(struct zgc *zgc, struct jvm *jvm, const struct vm_tables *tables, uint64_t heap);
/* The present address of the object that a pointer in the heap or in a handle refers to. */
uint64_t zgc_resolve(const struct zgc *zgc, struct jvm *jvm, uint64_t pointer);
/* The same for a pointer that the JavaThread at `thread` holds, as in its lock stack. */
uint64_t zgc_resolve_in_thread(const struct zgc *zgc, struct jvm *jvm, uint64_t thread,
                               uint64_t pointer);
