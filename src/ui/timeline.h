/* The time cursor, which works in every view. */
#pragma once

#include "state.h"

/* Moves the cursor one step: back if `key` is ',', and otherwise forward. */
void timeline_step(struct ui *ui, int key);
