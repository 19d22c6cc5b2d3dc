/* Turns a code object and a position in it into a frame with a name, a file and a line. */
#pragma once

#include "chain.h"

/* Sets each link's frame; it stays NULL if the function has not started. Returns false if a link
 * has no valid code. */
bool py_chain_describe(struct py_reader *reader, struct py_chain *chain);
/* The frame of one link; NULL if it has no valid code. */
const struct frame *py_link_frame(struct py_reader *reader, const struct py_link *link);

/* Whether a frame is this function of the standard library. `function` has no class in front, since
 * frames before 3.11 have none. */
bool py_frame_is(const struct frame *frame, const char *module, const char *function);

/* The tuple of the global variables and attributes that a link's code names. */
uint64_t py_link_names(struct py_reader *reader, const struct py_link *link);
