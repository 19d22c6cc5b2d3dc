#include "views.h"

static void build(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
}

const struct view flame_view = {.title = "Flame graph", .build = build};
