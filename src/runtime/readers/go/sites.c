#include "sites.h"

#include <stdio.h>

enum { MAX_SITES = 100000, MAX_INLINED_CALLS = 64, MAX_FUNCTION_NAME = 512 };

static const struct {
    const char *function;
    enum go_role role;
} roles[] = {
    {"runtime.goexit", GO_EXIT},
    {"runtime.asyncPreempt", GO_INJECTED},
    {"runtime.sigpanic", GO_INJECTED},
    {"runtime.sigpanic0", GO_INJECTED},
    {"runtime.sigtramp", GO_SIGNAL_ENTRY},
    {"runtime.systemstack", GO_SYSTEM_STACK},
    {"runtime.morestack", GO_SYSTEM_STACK},
    {"runtime.systemstack_switch", GO_SWITCH_MARKER},
    {"runtime.mcall", GO_SCHEDULER},
    {"runtime.cgocallback", GO_CALLBACK},
    {"runtime.semacquire1", GO_SEMAPHORE_WAIT},
    {"sync.(*Cond).Wait", GO_COND_WAIT},
    {"internal/poll.runtime_pollWait", GO_POLL_WAIT},
};

static enum go_role role_of(const char *function)
{
    ARRAY_EACH (row, roles)
        if (!strcmp(row->function, function))
            return row->role;
    return GO_ORDINARY;
}

/* Go prints the type arguments of a generic function as "[...]". */
static void format_function(const char *name, char text[MAX_FUNCTION_NAME])
{
    const char *open = strchr(name, '[');
    const char *close = strrchr(name, ']');
    if (open && close && close > open)
        snprintf(text, MAX_FUNCTION_NAME, "%.*s[...]%s", (int)(open - name), name, close + 1);
    else
        snprintf(text, MAX_FUNCTION_NAME, "%s", name);
}

/* The path ends at the first dot after its last slash; the linker escapes dots in that part. Some
 * assembly functions and those generated for types have no package. */
static void format_package(const char *function, char text[MAX_FUNCTION_NAME])
{
    const char *slash = memrchr(function, '/', strcspn(function, "(["));
    const char *dot = strchr(slash ? slash : function, '.');
    bool of_type = !strncmp(function, "type:", strlen("type:")) ||
                   !strncmp(function, "type..", strlen("type.."));
    if (dot && !of_type)
        snprintf(text, MAX_FUNCTION_NAME, "%.*s", (int)(dot - function), function);
    else
        snprintf(text, MAX_FUNCTION_NAME, "runtime");
}

const struct frame *go_keep_frame(const struct language_host *host,
                                  const struct go_source_frame *source, bool inlined)
{
    char function[MAX_FUNCTION_NAME], package[MAX_FUNCTION_NAME];
    format_function(source->name, function);
    format_package(function, package);
    return host->keep_frame(host->context, (struct frame){.function = function,
                                                          .module = package,
                                                          .file = source->file,
                                                          .line = source->line,
                                                          .inlined = inlined,
                                                          .language = LANGUAGE_GO});
}

static struct go_site *describe_site(struct go_sites *sites, uint64_t pc, bool sampled)
{
    const struct go_binary *binary = &sites->program->binary;
    struct go_function function;
    if (!pclntab_function_at(&binary->table, pc, &function))
        return NULL;
    /* Go's own linker also lists C functions, without frame sizes. */
    int32_t frame_size = pclntab_frame_size(&binary->table, &function, pc);
    struct go_source_frame sources[MAX_INLINED_CALLS];
    size_t count = pclntab_frames(&binary->table, &function, pc, sources, ARRAY_LEN(sources));
    if (frame_size < 0 || !count)
        return NULL;
    if (sampled)
        sources[0].line = 0;

    struct go_site_frame frames[MAX_INLINED_CALLS];
    for (size_t i = 0; i < count; i++) {
        frames[i].frame = go_keep_frame(sites->program->host, &sources[i], i + 1 < count);
        frames[i].wrapper = sources[i].id == binary->wrapper_id;
        if (!frames[i].frame)
            return NULL;
    }
    struct go_site *site = arena_zeroed(&sites->arena, sizeof *site + count * sizeof *frames);
    *site = (struct go_site){.entry = function.entry,
                             .frame_size = frame_size,
                             .flags = function.flags,
                             .role = role_of(function.name),
                             .count = count};
    memcpy(site->frames, frames, count * sizeof *frames);
    return site;
}

const struct go_site *go_site_at(struct go_sites *sites, uint64_t pc, bool sampled)
{
    uint64_t key = hash_number(sampled, pc);
    struct go_site *site = map_get(&sites->by_address, key);
    if (site)
        return site;
    if (sites->by_address.len >= MAX_SITES)
        go_sites_free(sites);
    site = describe_site(sites, pc, sampled);
    if (site)
        map_put(&sites->by_address, key, site);
    return site;
}

void go_sites_free(struct go_sites *sites)
{
    map_free(&sites->by_address);
    arena_free(&sites->arena);
    *sites = (struct go_sites){.program = sites->program};
}
