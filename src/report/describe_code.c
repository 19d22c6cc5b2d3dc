/* Words for places in the code. */
#include "threadtop/report/describe.h"

#include <string.h>

enum { LONG_NAME = 48 };

/* "Pool<...>::acquire" for a long name with template arguments. */
static const char *short_name(const struct frame *frame, struct arena *arena)
{
    const char *name = frame_name(frame, arena);
    size_t len = strlen(name);
    if (len <= LONG_NAME)
        return name;
    const char *done = "", *start = name;
    int nesting = 0;
    /* Rust's "<Type as Trait>::method" begins with a bracket that is part of the name. */
    for (const char *at = name + 1; *at; at++) {
        if (*at == '<' && !nesting++)
            done = arena_printf(arena, "%s%.*s<...", done, (int)(at - start), start);
        else if (*at == '>' && nesting && !--nesting)
            start = at;
    }
    name = nesting ? name : arena_printf(arena, "%s%s", done, start);
    len = strlen(name);
    return len > 2 * LONG_NAME ? arena_printf(arena, "...%s", name + len - LONG_NAME) : name;
}

const char *describe_frame(const struct frame *frame, struct arena *arena)
{
    struct frame shortened = *frame;
    shortened.function = short_name(frame, arena);
    return frame_label(&shortened, arena);
}

const char *describe_in_frame(const struct frame *frame, struct arena *arena)
{
    return frame ? arena_printf(arena, " in %s", describe_frame(frame, arena)) : "";
}

const char *describe_site_name(const struct call_site *site, struct arena *arena)
{
    if (!site->frame)
        return NULL;
    return short_name(site->under ? site->under : site->frame, arena);
}

const char *describe_in_site(const struct call_site *site, struct arena *arena)
{
    if (site->under)
        return arena_printf(arena, " in %s, under %s", frame_name(site->frame, arena),
                            describe_frame(site->under, arena));
    const char *place = describe_in_frame(site->frame, arena);
    bool tells_more =
        site->hint == HINT_QUEUE || site->hint == HINT_RESOURCE || site->hint == HINT_RETRY;
    if (!tells_more || site->hinted_by == site->frame)
        return place;
    return arena_printf(arena, "%s, under %s", place, short_name(site->hinted_by, arena));
}

const char *describe_function(struct code_site site)
{
    return !site.name || site.frame ? site.name : "the kernel";
}
