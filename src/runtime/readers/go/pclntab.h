/* Decodes pclntab, the table in every Go binary that maps code addresses to functions, frame sizes,
 * lines and inlined calls. Stripping leaves it in place. */
#pragma once

#include "bytes.h"
#include "threadtop/evidence/syscalls.h"

struct pclntab_format;

struct pclntab {
    const struct pclntab_format *format;
    enum abi abi;
    size_t function_count;
    uint64_t names_offset; /* from the header */
    struct go_bytes names, units, files, values, functions;
    /* The caller sets these two from the runtime's moduledata. */
    uint64_t text;            /* the address that functions' offsets count from */
    struct go_bytes funcdata; /* holds the inline trees */
};

enum go_function_flag {
    GO_TOP_FRAME = 1 << 0, /* it has no caller */
    GO_WRITES_SP = 1 << 1, /* it may switch stacks, so its frame size can be wrong */
};

struct go_function {
    uint64_t entry, end;
    const char *name;
    uint8_t id;    /* the runtime's funcID, whose values change between versions */
    uint8_t flags; /* enum go_function_flag */
    struct go_bytes record;
};

/* One function that is active at an address. */
struct go_source_frame {
    const char *name;
    const char *file; /* may be NULL */
    int line;
    uint8_t id;
};

/* The tables count code in this many bytes. */
uint8_t pclntab_instruction_unit(enum abi abi);
/* `bytes` start at the header. False unless it is a table for `abi` in a known format. */
bool pclntab_open(struct pclntab *table, struct go_bytes bytes, enum abi abi);
bool pclntab_is_before_1_20(const struct pclntab *table);

bool pclntab_function_at(const struct pclntab *table, uint64_t pc, struct go_function *function);
/* Finds the next function of this name from *index on, and moves *index past it. A function and
 * its wrapper for the other calling convention share a name. */
bool pclntab_function_named(const struct pclntab *table, const char *name, size_t *index,
                            struct go_function *function);

/* How far the function has lowered the stack pointer; -1 if it is not known. */
int32_t pclntab_frame_size(const struct pclntab *table, const struct go_function *function,
                           uint64_t pc);
/* Lists the inlined calls at `pc`, innermost first, and then the function itself. Returns their
 * number, or 0 if they do not fit or the table is damaged. */
size_t pclntab_frames(const struct pclntab *table, const struct go_function *function, uint64_t pc,
                      struct go_source_frame *frames, size_t max);
