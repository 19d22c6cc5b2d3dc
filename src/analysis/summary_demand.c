/* The part of a summary that lists the demand. */
#include "builder.h"

void builder_add_demand(struct builder *builder)
{
}
