/* On aarch64 a function with no frame has its return address in the link register, which /proc does
 * not give. Go's system calls are made by such functions. */
#pragma once

#include "walk.h"

/* Where the function that begins at `leaf` was called; its pc is 0 if that cannot be told. `sp` is
 * the stack pointer of both, and `top` the word there. */
struct go_position go_leaf_caller(struct go_sites *sites, uint64_t leaf, uint64_t sp, uint64_t top);
