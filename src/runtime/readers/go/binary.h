/* Finds the parts of a Go executable in its process, without symbols. */
#pragma once

#include "../language_ops.h"
#include "pclntab.h"

struct go_range {
    uint64_t start, end;
};

static inline bool go_range_has(struct go_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

struct go_binary {
    uint64_t bias; /* what to add to the file's own addresses */
    struct pclntab table;
    struct go_bytes code; /* from table.text on */
    uint64_t types_address;
    struct go_bytes types;     /* type descriptors and their names, before relocation */
    struct go_range variables; /* all the globals */
    struct go_range data, bss; /* the globals that hold pointers */
    uint8_t wrapper_id;        /* the funcID of functions that the compiler has generated */
};

enum attach_result go_binary_find(const struct language_host *host, struct go_binary *binary);
/* The file's bytes from this address to the end of its segment; empty if there are none. */
struct go_bytes go_binary_bytes(const struct language_host *host, uint64_t address);
