/* Reads each stack of a summary once. */
#include "builder.h"

const struct call_site *builder_call_site(struct builder *builder, const struct stack *stack)
{
    struct call_site *site = map_get(&builder->call_sites, (uintptr_t)stack);
    if (!site) {
        site = NEW(struct call_site);
        *site = call_site_of(stack, builder->history->user_rules);
        map_put(&builder->call_sites, (uintptr_t)stack, site);
    }
    return site;
}
