#include "views.h"

static void build(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
}

const struct view chains_view = {.title = "Chains", .build = build};
