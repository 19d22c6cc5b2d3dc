#include "hot_code.h"

#include "threadtop/analysis/atomics.h"
#include "threadtop/report/describe.h"

#include <string.h>

/* Atomic instructions are mentioned from this share of a function's time on. */
#define ATOMIC_SHARE 0.5
/* A target that uses more CPUs has threads running at once, which can contend for a cache line. */
#define PARALLEL_CPUS 1.2

/* Characters of a site with its caller. A sentence may have two. */
enum { MAX_SITE = 76 };

const char *describe_hot_code(struct code_site site, struct arena *arena)
{
    const char *name = describe_function(site);
    if (!name)
        return NULL;
    name = describe_name(name, arena);
    if (!site.caller)
        return name;
    const char *both =
        arena_printf(arena, "%s, under %s", name, describe_name(site.caller->function, arena));
    return strlen(both) <= MAX_SITE ? both : name;
}

static bool runs_in_parallel(const struct summary *summary)
{
    return summary->states[STATE_RUNNING] >= PARALLEL_CPUS;
}

static const char *describe_atomics(const struct summary *summary, struct code_site site,
                                    struct arena *arena)
{
    double share = code_sites_atomic_share(summary, site);
    if (share < ATOMIC_SHARE)
        return "";
    return arena_printf(arena, ", %.0f%% of it on atomic instructions%s", 100 * share,
                        runs_in_parallel(summary) ? " (perhaps a shared counter or false sharing)"
                                                  : "");
}

static const char *advise_on_atomics(const struct summary *summary, struct code_site site)
{
    if (code_sites_atomic_share(summary, site) < ATOMIC_SHARE)
        return NULL;
    if (!runs_in_parallel(summary))
        return "An atomic instruction is slow even without contention. Update in batches.";
    return "Atomic updates are slow when CPUs share a cache line. Give each thread its own "
           "counter, "
           "on a cache line of its own, or update in batches. `perf c2c` shows the line.";
}

const char *describe_hot_clause(const struct summary *summary, const char *lead,
                                struct code_site site, struct arena *arena)
{
    if (!site.name)
        return "";
    return arena_printf(arena, "%s%s%s", lead, describe_hot_code(site, arena),
                        describe_atomics(summary, site, arena));
}

const char *advise_on_hot_code(const struct summary *summary, struct code_site site,
                               const char *otherwise)
{
    const char *advice = advise_on_atomics(summary, site);
    return advice ? advice : otherwise;
}
