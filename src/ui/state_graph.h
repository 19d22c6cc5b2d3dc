/* A graph of the states over time, for a tall terminal. */
#pragma once

#include "state.h"

/* Draws exactly `lines` lines, 4 or more. */
void state_graph_draw(struct ui *ui, const struct canvas *canvas, int lines);
