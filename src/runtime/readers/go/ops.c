/* The Go runtime: its detection, its futexes, and the entry points of its reader. doc/go.md says
 * what is read. */
#include "../runtime_ops.h"
#include "groups.h"
#include "threads.h"
#include "threadtop/evidence/sample.h"

enum { NT_GO_BUILD_ID_TYPE = 4 };

/* A thread with no goroutine to run sleeps on a runtime.note, which is 0 until it is woken. */
static bool decode_futex(const struct futex_wait *wait, struct futex_object *object)
{
    if (wait->command != FUTEX_WAIT || wait->value != 0)
        return false;
    object->resource.kind = RESOURCE_PARK;
    return true;
}

struct go_reader {
    struct go_program program;
    struct go_sites sites;
    struct go_threads threads;
    struct goroutines goroutines;
    struct go_sample sample;
    struct go_resources resources;
    struct go_reasons reasons;
};

static enum attach_result attach(const struct language_host *host, void **attached)
{
    struct go_program program = {.host = host};
    enum attach_result result = go_binary_find(host, &program.binary);
    if (result != ATTACH_OK)
        return result;
    if (!go_layout_read(host, &program.binary, &program.layout))
        return ATTACH_UNSUPPORTED;
    result = go_globals_find(host, &program.binary, &program.layout, &program.globals);
    if (result != ATTACH_OK)
        return result;

    struct go_reader *reader = NEW(struct go_reader);
    reader->program = program;
    reader->sites.program = &reader->program;
    reader->threads.sites = &reader->sites;
    reader->goroutines.sites = &reader->sites;
    reader->resources.program = &reader->program;
    *attached = reader;
    return ATTACH_OK;
}

static void detach(void *attached)
{
    struct go_reader *reader = attached;
    go_resources_free(&reader->resources);
    go_sample_free(&reader->sample);
    goroutines_free(&reader->goroutines);
    go_threads_free(&reader->threads);
    go_sites_free(&reader->sites);
    free(reader);
}

static enum reading_result read_thread(void *attached, const struct thread_query *query,
                                       struct thread_reading *reading)
{
    struct go_reader *reader = attached;
    return go_threads_read(&reader->threads, query, reading);
}

static nanos read_gc_pause(const struct go_program *program)
{
    nanos total = -1;
    if (!program->globals.pause_total ||
        !memory_read_all(&program->host->memory, program->globals.pause_total, &total,
                         sizeof total))
        return -1;
    return total < 0 ? -1 : total;
}

static bool read_process(void *attached, struct process_reading *reading)
{
    struct go_reader *reader = attached;
    const struct language_host *host = reader->program.host;
    if (!goroutines_list(&reader->goroutines))
        return false;
    nanos now = host->now(host->context);
    go_sample_read(&reader->sample, &reader->goroutines, now, reading->thorough);
    go_resources_begin(&reader->resources, now, reading->thorough);
    go_groups_make(&reader->sample, &reader->resources, &reader->reasons, reading);
    reading->sample.gc_pause = read_gc_pause(&reader->program);
    reading->unfinished = reader->resources.unfinished || !go_sample_is_finished(&reader->sample);
    return true;
}

static const struct language_ops go_language = {
    .attach = attach,
    .detach = detach,
    .read_thread = read_thread,
    .read_process = read_process,
    .missing_sources = MISSING_GOROUTINES,
};

const struct runtime_ops go_ops = {
    .sections = ".go.buildinfo .note.go.buildid",
    .note = {.type = NT_GO_BUILD_ID_TYPE, .owner = "Go"},
    .is_thread_library = true,
    .decode_futex = decode_futex,
    .language = &go_language,
};
