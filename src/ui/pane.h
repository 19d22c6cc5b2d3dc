/* The pane under a view in a tall terminal: the selected row's stack and chain. */
#pragma once

#include "state.h"

/* Draws exactly `lines` lines. `selected` may be NULL. */
void pane_draw(struct ui *ui, const struct canvas *canvas, const struct item *selected, int lines);
