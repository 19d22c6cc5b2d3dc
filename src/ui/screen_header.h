/* The lines above a view: the figures, the findings and the tabs. */
#pragma once

#include "state.h"

/* `height` is the terminal's, which decides how much is drawn. */
void ui_draw_header(struct ui *ui, const struct canvas *canvas, int height);
