#include "pane.h"

void pane_draw(struct ui *ui, const struct canvas *canvas, const struct item *selected, int lines)
{
    for (int line = 0; line < lines; line++)
        page_newline(canvas->page);
}
