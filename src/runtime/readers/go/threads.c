#include "threads.h"

#include "g.h"
#include "threadtop/base/text.h"
#include "threadtop/symbols/shared_stacks.h"

#include <stdio.h>

enum {
    MAX_THREADS = 1 << 14, /* the runtime's own default limit is 10,000 */
    MAX_STACK_READS = 256,
    MAX_SYMBOL = 128,
};

static pid_t tid_of(const struct go_program *program, uint64_t m)
{
    return (pid_t)go_read_word(program, m + program->layout.m.procid);
}

/* The thread's runtime.m; 0 for a thread that C code has started. */
static uint64_t find_m(struct go_threads *threads, pid_t tid)
{
    const struct go_program *program = threads->sites->program;
    const uint64_t *known = map_get(&threads->m_by_tid, (uint64_t)tid);
    if (known && tid_of(program, *known) == tid)
        return *known;
    if (threads->m_by_tid.len > MAX_THREADS)
        map_free_all(&threads->m_by_tid);
    uint64_t m = go_read_word(program, program->globals.allm);
    for (int i = 0; m && i < MAX_THREADS; i++) {
        pid_t owner = tid_of(program, m);
        uint64_t *entry = map_get(&threads->m_by_tid, (uint64_t)owner);
        if (!entry) {
            entry = NEW(uint64_t);
            map_put(&threads->m_by_tid, (uint64_t)owner, entry);
        }
        *entry = m;
        if (owner == tid)
            return m;
        m = go_read_word(program, m + program->layout.m.alllink);
    }
    return 0;
}

static bool is_in_executable(struct go_threads *threads, const struct frame *frame)
{
    const struct language_host *host = threads->sites->program->host;
    if (!*threads->executable) {
        const char *path = host->path(host->context, NULL);
        snprintf(threads->executable, sizeof threads->executable, "%s", path ? basename(path) : "");
    }
    return frame->module && !strcmp(frame->module, threads->executable);
}

/* If a native frame is in Go code, returns its Go frame. Only the runtime's assembly calls C. */
static const struct frame *as_go_frame(struct go_threads *threads, const struct frame *native)
{
    const struct go_program *program = threads->sites->program;
    if (!is_in_executable(threads, native))
        return NULL;
    char name[MAX_SYMBOL];
    struct go_source_frame source = {.name = name};
    if (native->function) {
        if (!text_listed("runtime.* time.now*", native->function))
            return NULL;
        const char *suffix = strstr(native->function, ".abi0");
        size_t length = suffix ? (size_t)(suffix - native->function) : strlen(native->function);
        snprintf(name, sizeof name, "%.*s", (int)length, native->function);
    } else {
        const struct go_site *site =
            go_site_at(threads->sites, native->offset + program->binary.bias, true);
        if (!site)
            return NULL;
        source.name = site->frames[site->count - 1].frame->function;
    }
    return go_keep_frame(program->host, &source, false);
}

/* Adds native frames as far as the first one in Go code, and returns whether there was one. That
 * function has switched stacks, so the native unwinder is wrong beyond it. */
static bool push_native(struct go_threads *threads, struct go_walk *walk,
                        const struct stack *native)
{
    for (size_t i = 0; native && i < native->depth; i++) {
        const struct frame *frame = as_go_frame(threads, native->frames[i]);
        go_walk_push(walk, frame ? frame : native->frames[i]);
        if (frame)
            return true;
    }
    return false;
}

/* Continues a blocked thread's walk on the stack of its goroutine. */
static enum go_walk_end walk_goroutine(struct go_threads *threads, struct go_walk *walk, pid_t tid,
                                       enum go_walk_end end)
{
    const struct go_program *program = threads->sites->program;
    uint64_t m = find_m(threads, tid);
    if (!m)
        return end;
    struct go_g g = {.address = go_read_word(program, m + program->layout.m.curg)};
    if (!g.address) /* a goroutine was preempted in morestack, and this is the scheduler */
        return end == GO_END_SYSTEM_STACK ? GO_END_THREAD : end;
    go_g_read(program, &g, 1);
    struct go_position start = end == GO_END_SYSTEM_STACK ? g.saved : g.position;
    bool has_start = end == GO_END_SYSTEM_STACK || g.state == GOROUTINE_IN_SYSCALL;
    if (!g.alive || g.m != m || !has_start || !go_range_has(g.stack, start.sp))
        return end;

    size_t depth = walk->depth;
    enum go_walk_end outer = go_walk(walk, start);
    struct go_g after = {.address = g.address};
    go_g_read(program, &after, 1);
    if (after.stack.start == g.stack.start && (outer == GO_END_GOROUTINE || outer == GO_END_FULL))
        return outer;
    walk->depth = depth;
    return end;
}

/* The native unwinder has decoded the sampled instruction. */
static void copy_instruction(struct go_walk *walk, const struct stack *native)
{
    if (!walk->depth || !native || !native->depth ||
        native->frames[0]->instruction == INSTRUCTION_ORDINARY)
        return;
    struct frame frame = *walk->frames[0];
    frame.instruction = native->frames[0]->instruction;
    walk->frames[0] = shared_stacks_keep_frame(walk->sites->program->host->stacks, frame);
}

enum reading_result go_threads_read(struct go_threads *threads, const struct thread_query *query,
                                    struct thread_reading *reading)
{
    const struct snapshot *snapshot = query->snapshot;
    if (!snapshot || snapshot->abi != threads->sites->program->binary.table.abi)
        return READING_NATIVE;
    /* Memory has changed since a CPU sample, so only its copy of the stack can be used. */
    bool blocked = query->call != NULL;
    block_cache_reset(&threads->memory, &threads->sites->program->host->memory, MAX_STACK_READS);
    struct go_walk walk = {.sites = threads->sites,
                           .copy_address = snapshot->sp,
                           .copy = {.at = snapshot->bytes, .size = snapshot->size},
                           .live = blocked ? &threads->memory : NULL};
    /* A thread that is blocked outside a system call is at the instruction that has faulted. */
    bool in_call = blocked && query->call->status == CALL_INSIDE;
    enum go_pc_kind kind = in_call ? GO_PC_RETURN : blocked ? GO_PC_INTERRUPTED : GO_PC_SAMPLED;
    enum go_walk_end end = go_walk(
        &walk, (struct go_position){
                   .pc = snapshot->pc, .sp = snapshot->sp, .lr = snapshot->lr, .kind = kind});
    copy_instruction(&walk, query->native);

    bool in_c = !walk.depth;
    bool has_go_frames = !in_c || push_native(threads, &walk, query->native);
    size_t depth = walk.depth;
    if (blocked && (in_c || end == GO_END_SYSTEM_STACK))
        end = walk_goroutine(threads, &walk, query->tid, end);
    if (!has_go_frames && walk.depth == depth)
        return READING_NATIVE;
    reading->stack = go_walk_stack(&walk, end);
    return READING_OK;
}

void go_threads_free(struct go_threads *threads)
{
    map_free_all(&threads->m_by_tid);
}
