#include "state_graph.h"

void state_graph_draw(struct ui *ui, const struct canvas *canvas, int lines)
{
    for (int line = 0; line < lines; line++)
        page_newline(canvas->page);
}
