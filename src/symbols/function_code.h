/* Finds where a function begins and ends, also in a stripped module. */
#pragma once

#include "threadtop/symbols/aarch64_code.h"
#include "threadtop/symbols/module.h"

/* The function that holds `address`. A part that the compiler has split off counts as another. It
 * has no bytes if it is not known. */
struct aarch64_code function_code_at(struct module *module, uint64_t address);
/* All of the segment that holds `address`. */
struct aarch64_code segment_code(const struct module *module, uint64_t address);
