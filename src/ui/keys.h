/* The text that is generated from the table of key bindings. */
#pragma once

#include "state.h"

void keys_draw_bar(struct ui *ui);
void keys_draw_help(const struct ui *ui, struct page *page);
