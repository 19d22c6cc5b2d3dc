/* Words for places in the code. */
#include "threadtop/report/describe.h"

#include <string.h>

enum { MAX_NAME = 56 };

/* Go's "example.org/shop/cart.(*Cart).Add" is known by the last part of its import path. */
static const char *without_import_path(const char *name)
{
    const char *slash = memrchr(name, '/', strcspn(name, "([< "));
    return slash && strchr(slash, '.') ? slash + 1 : name;
}

/* Keeps the end of a long name: the function's own, after its namespaces. Template arguments go
 * first. */
const char *describe_name(const char *name, struct arena *arena)
{
    const char *tag = strstr(name, "[abi:"), *tag_end = tag ? strchr(tag, ']') : NULL;
    if (tag_end)
        name = arena_printf(arena, "%.*s%s", (int)(tag - name), name, tag_end + 1);
    name = without_import_path(name);
    if (strlen(name) <= MAX_NAME)
        return name;
    char *plain = arena_strdup(arena, name);
    size_t len = 0;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        bool opens = *at == '<' && at > name, closes = *at == '>' && depth;
        if (!depth && !opens)
            plain[len++] = *at;
        depth += opens - closes;
    }
    plain[len] = '\0';
    if (len <= MAX_NAME)
        return plain;
    const char *end = plain + len - (MAX_NAME - strlen("..."));
    while ((*end & 0xc0) == 0x80) /* the middle of a UTF-8 character */
        end++;
    return arena_printf(arena, "...%s", end);
}

static const char *short_name(const struct frame *frame, struct arena *arena)
{
    return describe_name(frame_name(frame, arena), arena);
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
        site->hint == HINT_QUEUE || site->hint == HINT_RESOURCE || site->hint == HINT_DELAY;
    if (!tells_more || site->hinted_by == site->frame)
        return place;
    return arena_printf(arena, "%s, under %s", place, short_name(site->hinted_by, arena));
}

const char *describe_function(struct code_site site)
{
    return !site.name || site.frame ? site.name : "the kernel";
}

static const char *describe_hottest(const struct thread_row *row, struct arena *arena)
{
    code_site_list sites = code_sites_of_thread(row);
    struct code_site site = code_sites_largest(&sites);
    VEC_FREE(sites);
    if (!site.name)
        return NULL;
    bool has_symbol = site.frame && site.frame->function;
    return describe_name(!has_symbol && site.caller && site.caller->function ? site.caller->function
                                                                             : site.name,
                         arena);
}

const char *describe_thread_place(const struct thread_row *row, struct arena *arena)
{
    if (!state_is_blocked(row->state))
        return describe_hottest(row->typical ? row->typical : row, arena);
    struct call_site site = thread_row_site_in(row, row->main_wait);
    if (site.frame)
        return describe_site_name(&site, arena);
    return site.library_loop ? short_name(site.library_loop, arena) : NULL;
}
