#include "hot_code.h"

#include "threadtop/analysis/atomics.h"
#include "threadtop/report/describe.h"

#include <string.h>

/* Atomic instructions are mentioned from this share of a function's time on. */
#define ATOMIC_SHARE 0.5
/* A target that uses more CPUs has threads running at once, which can contend for a cache line. */
#define PARALLEL_CPUS 1.2

/* Characters of a function's name, and of a site with its caller. A sentence may have two sites. */
enum { MAX_NAME = 56, MAX_SITE = 76 };

/* Keeps the end of a long name: the function's own, after its namespaces. Template arguments go
 * first. */
static const char *shorten(const char *name, struct arena *arena)
{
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

const char *describe_hot_code(struct code_site site, struct arena *arena)
{
    const char *name = describe_function(site);
    if (!name)
        return NULL;
    name = shorten(name, arena);
    if (!site.caller)
        return name;
    const char *both =
        arena_printf(arena, "%s, under %s", name, shorten(site.caller->function, arena));
    return strlen(both) <= MAX_SITE ? both : name;
}

static bool runs_in_parallel(const struct summary *summary)
{
    return summary->states[STATE_RUNNING] >= PARALLEL_CPUS;
}

const char *describe_atomics(const struct summary *summary, struct code_site site,
                             struct arena *arena)
{
    double share = code_sites_atomic_share(summary, site);
    if (share < ATOMIC_SHARE)
        return "";
    return arena_printf(arena, ", %.0f%% of it on atomic instructions%s", 100 * share,
                        runs_in_parallel(summary) ? " (perhaps a shared counter or false sharing)"
                                                  : "");
}

const char *advise_on_atomics(const struct summary *summary, struct code_site site)
{
    if (code_sites_atomic_share(summary, site) < ATOMIC_SHARE)
        return NULL;
    if (!runs_in_parallel(summary))
        return "An atomic instruction is slow even without contention. Update in batches.";
    return "Atomic updates are slow when CPUs share a cache line. Give each thread its own "
           "counter, "
           "on a cache line of its own, or update in batches. `perf c2c` shows the line.";
}
