#include "goroutines.h"

#include "threadtop/base/text.h"

enum { LIST_CHUNK = 4096, MAX_STACK_READS = 256 };

/* These start in the runtime, and run the program's code. */
#define USER_STARTS "runtime.main runtime.corostart"
/* These do so at times: finalizers, cleanups, and calls from threads that C has started. */
#define MIXED_STARTS "runtime.runfinq runtime.runFinalizers runtime.runCleanups runtime.goexit"

static bool read_allgs(const struct go_program *program, struct go_slice *slice)
{
    return memory_read_all(&program->host->memory, program->globals.allgs, slice, sizeof *slice) &&
           slice->len <= slice->cap && slice->len <= GO_MAX_GOROUTINES;
}

bool goroutines_list(struct goroutines *goroutines)
{
    const struct go_program *program = goroutines->sites->program;
    struct go_slice slice, after;
    if (!read_allgs(program, &slice))
        return false;
    while (goroutines->all.len < slice.len) {
        uint64_t addresses[LIST_CHUNK];
        size_t known = goroutines->all.len;
        size_t count = slice.len - known < LIST_CHUNK ? slice.len - known : LIST_CHUNK;
        /* An array that the slice has outgrown may already hold something else. */
        if (!memory_read_all(&program->host->memory, slice.array + known * GO_WORD, addresses,
                             count * GO_WORD) ||
            !read_allgs(program, &after) || after.array != slice.array)
            return false;
        for (size_t i = 0; i < count; i++) {
            if (!addresses[i]) /* the length is stored before the element */
                return true;
            VEC_PUSH(goroutines->all, (struct goroutine){.address = addresses[i]});
        }
    }
    return true;
}

/* The collector may move the stack of a parked goroutine, so its depth is used, not its address.
 * Go 1.26 does not count a system call as the end of a run, so the thread's count is added. */
static uint64_t progress_of(const struct go_program *program, const struct go_g *g)
{
    uint64_t hash = hash_number(g->id, g->runs);
    hash = hash_number(hash, (uint64_t)g->state << 8 | g->reason);
    hash = hash_number(hash, g->position.pc);
    hash = hash_number(hash, g->stack.end - g->position.sp);
    hash = hash_number(hash, g->sudog);
    if (g->state != GOROUTINE_IN_SYSCALL)
        return hash;
    uint64_t calls =
        go_read_number(program, g->m + program->layout.m.syscalltick, sizeof(uint32_t));
    return hash_number(hash_number(hash, g->m), calls);
}

static bool has_program_code(const struct stack *stack)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (!text_listed("runtime internal/*", stack->frames[i]->module))
            return true;
    return false;
}

static bool is_system(struct goroutines *goroutines, const struct go_g *g,
                      const struct stack *stack)
{
    const struct go_site *site = go_site_at(goroutines->sites, g->start_pc, true);
    const char *start = site ? site->frames[site->count - 1].frame->function : "";
    if (strncmp(start, "runtime.", strlen("runtime.")) != 0 || text_listed(USER_STARTS, start))
        return false;
    return !text_listed(MIXED_STARTS, start) || !has_program_code(stack);
}

/* What was made of one copy of a stack, until the copy is known not to be torn. */
struct stack_reading {
    struct goroutine *goroutine;
    struct go_g g;
    bool valid; /* if not, what follows is not set */
    struct go_walk walk;
    enum go_walk_end end;
    struct go_wait_object object;
};

static bool read_stack(struct goroutines *goroutines, struct stack_reading *reading)
{
    const struct memory *memory = &goroutines->sites->program->host->memory;
    const struct go_g *g = &reading->g;
    uint64_t sp = g->position.sp;
    if (!go_range_has(g->stack, sp))
        return false;
    size_t size = g->stack.end - sp < GO_STACK_COPY_BYTES ? g->stack.end - sp : GO_STACK_COPY_BYTES;
    if (!memory_read_all(memory, sp, goroutines->stack_copy, size))
        return false;
    block_cache_reset(&goroutines->memory, memory, MAX_STACK_READS);
    struct go_walk *walk = &reading->walk;
    walk->sites = goroutines->sites;
    walk->copy_address = sp;
    walk->copy = (struct go_bytes){.at = goroutines->stack_copy, .size = size};
    walk->live = size == GO_STACK_COPY_BYTES ? &goroutines->memory : NULL;
    walk->depth = 0;
    walk->wait = (struct go_wait_frame){0};
    reading->end = go_walk(walk, g->position);
    if (reading->end != GO_END_GOROUTINE && reading->end != GO_END_FULL)
        return false;
    reading->object = (struct go_wait_object){0};
    if (g->state == GOROUTINE_WAITING)
        reading->object = go_wait_object_find(walk, g, &goroutines->trusts_semaphore_argument);
    return true;
}

/* Keeps the stacks of those goroutines that have neither run nor moved since they were read. Lists
 * the others in `torn`, and returns their number. */
static size_t keep_unchanged(struct goroutines *goroutines, const struct stack_reading *readings,
                             size_t count, struct goroutine **torn)
{
    const struct go_program *program = goroutines->sites->program;
    struct go_g after[GO_BATCH];
    for (size_t i = 0; i < count; i++)
        after[i].address = readings[i].g.address;
    go_g_read(program, after, count);
    size_t torn_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct stack_reading *reading = &readings[i];
        struct goroutine *goroutine = reading->goroutine;
        if (!after[i].alive || after[i].position.sp != reading->g.position.sp ||
            progress_of(program, &after[i]) != goroutine->progress) {
            torn[torn_count++] = goroutine;
            continue;
        }
        if (!reading->valid)
            continue;
        const struct stack *stack = go_walk_stack(&reading->walk, reading->end);
        goroutine->settled = goroutine->parked && stack == goroutine->stack;
        goroutine->stack = stack;
        goroutine->object = reading->object;
        goroutine->system = is_system(goroutines, &reading->g, stack);
    }
    return torn_count;
}

/* Returns whether the stack must be copied. The count of runs has only 8 bits, so that a busy
 * goroutine can seem unchanged once by chance. */
static bool note_state(struct goroutines *goroutines, struct goroutine *goroutine,
                       const struct go_g *g, nanos now)
{
    uint64_t progress = progress_of(goroutines->sites->program, g);
    bool stopped = g->alive && g->state != GOROUTINE_RUNNING;
    if (stopped && goroutine->alive && progress == goroutine->progress) {
        goroutine->parked = now > goroutine->since;
        return !goroutine->settled;
    }
    *goroutine = (struct goroutine){.address = g->address,
                                    .id = g->id,
                                    .signature = go_g_signature(g),
                                    .progress = progress,
                                    .since = now,
                                    .state = g->state,
                                    .reason = g->reason,
                                    .alive = g->alive,
                                    .system = g->alive && is_system(goroutines, g, NULL)};
    return stopped;
}

/* Returns as keep_unchanged() does. */
static size_t read_batch(struct goroutines *goroutines, struct goroutine *const *batch,
                         size_t count, nanos now, struct goroutine **torn)
{
    struct go_g gs[GO_BATCH];
    for (size_t i = 0; i < count; i++)
        gs[i].address = batch[i]->address;
    go_g_read(goroutines->sites->program, gs, count);

    if (!goroutines->readings)
        goroutines->readings = mem_zeroed(GO_BATCH, sizeof *goroutines->readings);
    size_t copied = 0;
    for (size_t i = 0; i < count; i++) {
        if (!note_state(goroutines, batch[i], &gs[i], now))
            continue;
        struct stack_reading *reading = &goroutines->readings[copied++];
        reading->goroutine = batch[i];
        reading->g = gs[i];
        reading->valid = read_stack(goroutines, reading);
    }
    return keep_unchanged(goroutines, goroutines->readings, copied, torn);
}

/* One that has run during its batch gets a second try alone, which leaves it far less time. */
void goroutines_update(struct goroutines *goroutines, struct goroutine *const *batch, size_t count,
                       nanos now)
{
    struct goroutine *torn[GO_BATCH], *torn_again[1];
    size_t torn_count = read_batch(goroutines, batch, count, now, torn);
    for (size_t i = 0; i < torn_count; i++)
        read_batch(goroutines, &torn[i], 1, now, torn_again);
}

void goroutines_free(struct goroutines *goroutines)
{
    VEC_FREE(goroutines->all);
    free(goroutines->readings);
}
