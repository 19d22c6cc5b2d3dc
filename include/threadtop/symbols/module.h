/* An executable or library, through libdw. Addresses are those in the file's own headers.
 * The file is not trusted: a malformed one gives fewer results, and no error. */
#pragma once

#include "threadtop/evidence/sample.h"
#include "threadtop/os/target.h"
#include "threadtop/symbols/elf_image.h"
#include "threadtop/symbols/shared_stacks.h"

#include <elfutils/libdwfl.h>

/* The memory that a set's modules together may take for inflated sections, line tables and copies
 * of files. DWARF stops at the lower figure, which leaves room for the symbols of later modules. */
enum { MAX_FILE_MEMORY = 256 << 20, MAX_DWARF_MEMORY = 192 << 20 };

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
    char *path; /* in the target's root */
    struct modules *set;
    struct target *target; /* of the last module_of(); further files are opened with its rights */
    unsigned missing_sources; /* enum missing_source */
    uint64_t memory;          /* bytes that it has reserved in the set */

    struct elf_image image;
    Dwfl *session; /* for symbols and .eh_frame only: asked for DWARF, it would open files */
    Dwfl_Module *handle;
    uint64_t low, high;

    struct elf_image debug_image, dwz_image;
    char *debug_path;
    int debug_fd; /* until libdwfl takes it; or -1 */
    Dwarf *dwarf, *dwz;
    bool debug_searched, dwarf_opened, lacks_dwz;
    const char *package; /* see package.h */
    bool package_searched;

    VEC(struct symbol) symbols; /* sorted by address */
    VEC(struct unit_range) units;
    bool has_symbols, has_units;
    struct map line_tables;           /* the units whose lines count towards `memory` */
    struct map addresses, call_graph; /* the unwinder's caches */
};

/* All zeros is an empty set. It is for one thread's use. */
struct modules {
    struct map by_file;
    struct strings names;
    nanos loading;       /* CPU time spent on opening and indexing them */
    uint64_t memory;     /* bytes, up to MAX_FILE_MEMORY */
    unsigned recoveries; /* file_helper_recoveries() when last checked */
};

/* Lets the calling thread survive the truncation of a file that it has mapped. */
void modules_guard_thread(void);
/* The file behind a mapping, or NULL. */
struct module *module_of(struct modules *modules, struct target *target, struct mapping *mapping);
/* The file that a variable is in, or NULL. `*bias` is what to add to the file's own addresses. A
 * variable in .bss can lie just past its file's mappings, so the nearest mapping below is used. */
struct module *module_of_variable(struct modules *modules, struct target *target, uint64_t address,
                                  uint64_t *bias);
/* Once a stalled mount has answered, drops the modules that were loaded without their files. */
void modules_retry_stalled(struct modules *modules, target_list *targets);
void modules_free(struct modules *modules);

/* Adds to the set's memory. If that would exceed `limit`, sets MISSING_DEBUG_INFO instead and
 * returns false. */
bool module_reserve(struct module *module, uint64_t bytes, uint64_t limit);
/* Reserves what a file's copy and symbols take. A file that is refused must not be used. */
bool module_reserve_file(struct module *module, const struct elf_image *image,
                         const struct opened_file *file);
/* The largest copy of a file that there is room for. */
uint64_t module_copy_limit(const struct module *module);
/* Sets the missing source for a file that stalled or was too large. */
void module_record_file_status(struct module *module, const struct opened_file *file);

/* The descriptor of the separate debug file, which the caller then owns; or -1. */
int module_take_debug_file(struct module *module);
/* The DWARF, or NULL. Of a runtime's library, or past the limit, it has only .debug_frame. */
Dwarf *module_dwarf(struct module *module);
void module_close_debug_info(struct module *module);

/* The file's address for an address in one of its mappings; 0 if there is none. */
uint64_t module_address(const struct module *module, const struct mapping *mapping,
                        uint64_t address);
/* The file's bytes from `address` on, with their number in `size`; NULL if there are none. */
const uint8_t *module_bytes(const struct module *module, uint64_t address, size_t *size);
/* The first address of the segment that holds `address`; 0 if there is none. */
uint64_t module_segment_start(const struct module *module, uint64_t address);

/* The function or variable that holds `address`, or NULL. */
const struct symbol *module_symbol(struct module *module, uint64_t address);
/* By its mangled name, of any version; NULL if there is none. It reads the whole table. */
const struct symbol *module_symbol_named(struct module *module, const char *name);
/* The name as the source has it; the caller frees it. */
char *module_demangle(const char *name);

enum { MAX_INLINED = 24 };

/* The frames for a code address, innermost first: the inlined calls, then the function itself.
 * With `whole_function`, the innermost gets no line. Returns how many. */
size_t module_frames(struct module *module, uint64_t address, bool whole_function,
                     struct shared_stacks *stacks, const struct frame *frames[MAX_INLINED]);
