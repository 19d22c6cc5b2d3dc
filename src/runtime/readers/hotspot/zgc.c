#include "zgc.h"

#include <stdio.h>

enum {
    GRANULE_SHIFT = 21,
    MAX_HEAP_STRUCT = 64 << 10,
    MAX_PROBES = 256,
    THREAD_COLOURS_END = 128, /* bytes into a JavaThread */

    /* A forwarding entry has a bit for "in use", the new offset, and the object's old index. */
    ENTRY_OFFSET_BITS = 45,
    ENTRY_INDEX_SHIFT = 1 + ENTRY_OFFSET_BITS,

    /* A generational pointer has one of four remap bits set, and the address just above that bit.
     * Of the bit's number, bit 0 flips with each young relocation, and bit 1 with each old one. */
    REMAP_SHIFT = 12,
    REMAP_BITS = 0xf << REMAP_SHIFT,
    YOUNG_FLIP = 1,
    OLD_FLIP = 2,
    REMEMBERED_BITS = 0x3 << 4, /* both are set in a pointer that is not in the old generation */
};

/* The start of a ZGeneration after its vtable pointer, which the tables do not describe. */
struct generation_start {
    uint8_t id;
    uint64_t page_allocator, page_table;
    uint64_t map_size, map;
};

struct lookup {
    struct jvm *jvm;
    const struct vm_tables *tables;
    char prefix; /* version 21 has both collectors, and names the one without generations X */
};

/* The value in the tables of the name that has the prefix between these two parts. */
static uint64_t named(const struct lookup *lookup, const char *before, const char *after)
{
    char name[128];
    uint64_t value = 0;
    snprintf(name, sizeof name, "%s%c%s", before, lookup->prefix, after);
    jvm_check(lookup->jvm, vm_tables_get(lookup->tables, name, &value));
    return value;
}

/* The address of one of the collector's global variables. */
static uint64_t global(const struct lookup *lookup, const char *name)
{
    char field[64];
    snprintf(field, sizeof field, "GlobalsForVMStructs::_%c%s", lookup->prefix, name);
    uint64_t globals = jvm_word(lookup->jvm, named(lookup, "", "GlobalsForVMStructs::_instance_p"));
    return jvm_word(lookup->jvm, globals + named(lookup, "", field));
}

/* The generations are members of the ZHeap, and are known by their pointers to two others. */
static void find_generations(struct zgc *zgc, const struct lookup *lookup, uint64_t heap)
{
    uint64_t size = named(lookup, "sizeof ", "Heap");
    uint64_t allocator = heap + named(lookup, "", "Heap::_page_allocator");
    uint64_t table = heap + named(lookup, "", "Heap::_page_table");
    for (uint64_t at = 0; at < size && at < MAX_HEAP_STRUCT; at += WORD) {
        struct generation_start found;
        block_cache_read(&lookup->jvm->cache, heap + at, &found, sizeof found);
        if (found.page_allocator == allocator && found.page_table == table &&
            found.id < ZGC_GENERATIONS && found.map_size - 1 <= zgc->offset_mask >> GRANULE_SHIFT)
            zgc->maps[found.id] = found.map;
    }
    jvm_check(lookup->jvm, zgc->maps[ZGC_YOUNG] && zgc->maps[ZGC_OLD]);
}

bool zgc_init(struct zgc *zgc, struct jvm *jvm, const struct vm_tables *tables, uint64_t heap)
{
    int version = jvm->vm.version;
    zgc->generational = version >= 25 || vm_flag_is_on(&jvm->vm, &jvm->cache, "ZGenerational");
    struct lookup lookup = {
        .jvm = jvm, .tables = tables, .prefix = version == 21 && !zgc->generational ? 'X' : 'Z'};
    heap += named(&lookup, "", "CollectedHeap::_heap");
    zgc->offset_mask = jvm_word(jvm, global(&lookup, "AddressOffsetMask"));
    zgc->good_mask_at =
        global(&lookup, zgc->generational ? "PointerLoadGoodMask" : "AddressGoodMask");
    zgc->start =
        named(&lookup, "", "Forwarding::_virtual") + named(&lookup, "", "VirtualMemory::_start");
    zgc->alignment_shift = named(&lookup, "", "Forwarding::_object_alignment_shift");
    zgc->entry_count = named(&lookup, "", "Forwarding::_entries");
    zgc->entries = named(&lookup, "sizeof ", "Forwarding");
    if (zgc->generational)
        find_generations(zgc, &lookup, heap);
    else
        zgc->maps[0] = jvm_word(jvm, heap + named(&lookup, "", "Heap::_forwarding_table") +
                                         named(&lookup, "", "GranuleMapForForwarding::_map"));
    return !jvm_torn(jvm);
}

/* Thomas Wang's 32-bit integer hash, by which the collector places its entries. */
static uint32_t hash_index(uint32_t key)
{
    key = ~key + (key << 15);
    key ^= key >> 12;
    key *= 5;
    key ^= key >> 4;
    key *= 2057;
    return key ^ (key >> 16);
}

/* 0 unless the generation has chosen to empty the page. */
static uint64_t forwarding_of(const struct zgc *zgc, struct jvm *jvm, int generation,
                              uint64_t offset)
{
    return jvm_word(jvm, zgc->maps[generation] + (offset >> GRANULE_SHIFT) * WORD);
}

/* An object that has no entry has not been moved yet. */
static uint64_t forwarded(const struct zgc *zgc, struct jvm *jvm, uint64_t forwarding,
                          uint64_t offset)
{
    if (!forwarding)
        return offset;
    uint64_t shift = jvm_word(jvm, forwarding + zgc->alignment_shift);
    uint64_t mask = jvm_word(jvm, forwarding + zgc->entry_count) - 1;
    if (!jvm_check(jvm, shift <= GRANULE_SHIFT))
        return 0;
    uint64_t index = (offset - jvm_word(jvm, forwarding + zgc->start)) >> shift;
    uint64_t slot = hash_index((uint32_t)index);
    for (int i = 0; i < MAX_PROBES; i++, slot++) {
        uint64_t entry = jvm_word(jvm, forwarding + zgc->entries + (slot & mask) * WORD);
        if (!(entry & 1))
            return offset;
        if (entry >> ENTRY_INDEX_SHIFT == index)
            return entry >> 1 & ((UINT64_C(1) << ENTRY_OFFSET_BITS) - 1);
    }
    jvm_check(jvm, false);
    return 0;
}

static uint64_t resolve_generational(const struct zgc *zgc, struct jvm *jvm, uint64_t pointer,
                                     uint64_t good)
{
    if (!jvm_check(jvm, __builtin_popcountll(pointer & REMAP_BITS) == 1 && good & REMAP_BITS))
        return 0;
    int bit = __builtin_ctzll(pointer & REMAP_BITS);
    int flips = (bit - REMAP_SHIFT) ^ (__builtin_ctzll(good & REMAP_BITS) - REMAP_SHIFT);
    uint64_t address = pointer >> (bit + 1), offset = address & zgc->offset_mask;
    bool may_be_young = flips == YOUNG_FLIP ||
                        (flips & YOUNG_FLIP && (pointer & REMEMBERED_BITS) != REMEMBERED_BITS);
    uint64_t forwarding = may_be_young ? forwarding_of(zgc, jvm, ZGC_YOUNG, offset) : 0;
    if (!forwarding && flips & OLD_FLIP)
        forwarding = forwarding_of(zgc, jvm, ZGC_OLD, offset);
    return address - offset + forwarded(zgc, jvm, forwarding, offset);
}

uint64_t zgc_resolve(const struct zgc *zgc, struct jvm *jvm, uint64_t pointer)
{
    /* A generational null pointer is coloured too. */
    if (pointer <= UINT16_MAX)
        return 0;
    uint64_t good = jvm_word(jvm, zgc->good_mask_at);
    if (zgc->generational)
        return resolve_generational(zgc, jvm, pointer, good);
    if (pointer & good)
        return pointer;
    uint64_t offset = pointer & zgc->offset_mask;
    return good | forwarded(zgc, jvm, forwarding_of(zgc, jvm, 0, offset), offset);
}

/* With generations such a pointer has no colour of its own. It has the one that was good when the
 * thread last mended its pointers. The thread keeps that, followed by the bad ones, near its start.
 */
uint64_t zgc_resolve_in_thread(const struct zgc *zgc, struct jvm *jvm, uint64_t thread,
                               uint64_t pointer)
{
    if (!zgc->generational)
        return zgc_resolve(zgc, jvm, pointer);
    for (uint64_t at = thread; at < thread + THREAD_COLOURS_END; at += WORD) {
        uint64_t good = jvm_word(jvm, at);
        if (__builtin_popcountll(good) == 1 && good & REMAP_BITS &&
            jvm_word(jvm, at + WORD) == (good ^ REMAP_BITS))
            return zgc_resolve(zgc, jvm, pointer << (__builtin_ctzll(good) + 1) | good);
    }
    return 0;
}
