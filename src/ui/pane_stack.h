/* One stack in a few lines. */
#pragma once

#include "threadtop/report/stacks.h"

/* Draws a heading and the commonest of the stacks, in at most `lines` lines. Of a stack that is too
 * tall it keeps the frames that tell most. With `on_cpu`, it is the commonest of those
 * that run. */
void pane_stack_put(const struct canvas *canvas, const merged_list *stacks, bool on_cpu,
                    size_t lines);
