/* An executable or library, through libdw. Addresses are those in the file's own headers.
 * The file is not trusted: what is wrong with it gives fewer answers. */
#pragma once

#include "threadtop/inspect/target.h"

#include <elfutils/libdwfl.h>

struct symbol {
    uint64_t address, size;
    const char *name;
    int rank; /* among names for one address, the lowest is shown */
};

struct unit_range {
    uint64_t low, high;
    Dwarf_Die unit;
};

struct module {
    const char *name;
    Dwfl *session;
    Dwfl_Module *handle;
    Elf *elf;
    uint64_t low, high;
    char *root, *path; /* where to look for debug files and sources */

    VEC(struct symbol) symbols; /* in order */
    VEC(struct unit_range) units;
    Dwarf_Addr unit_bias;
    bool has_symbols, has_units;
    struct map places; /* for the unwinder */
    nanos *loading;
};

/* All zeros is an empty set. */
struct modules {
    struct map by_file;
    struct strings names;
    nanos loading; /* CPU time spent on opening and indexing them */
};

/* Lets the calling thread survive a file that is cut short while it is mapped. */
void modules_guard_thread(void);
/* The file behind a mapping, or NULL. */
struct module *module_of(struct modules *modules, struct target *target, struct mapping *mapping);
void modules_free(struct modules *modules);

/* The file's address for an address in one of its mappings; 0 if there is none. */
uint64_t module_address(const struct module *module, const struct mapping *mapping,
                        uint64_t address);
/* The file's bytes from `address` on, with their number in `size`; NULL if there are none. */
const uint8_t *module_bytes(const struct module *module, uint64_t address, size_t *size);

/* The function or variable that holds `address`, or NULL. */
const struct symbol *module_symbol(struct module *module, uint64_t address);
/* The name as the source has it; the caller frees it. */
char *module_demangle(const char *name);

enum { MAX_INLINED = 24 };

/* The frames for a code address, innermost first: the inlined calls, then the function itself.
 * With `any_line`, the innermost stands for all of its function. Returns how many. */
size_t module_frames(struct module *module, uint64_t address, bool any_line,
                     struct stack_store *store, const struct frame *frames[MAX_INLINED]);
