#include "dump_group.h"

#include "dump_names.h"
#include "sentence.h"
#include "threadtop/report/format.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum { DETAIL_INDENT = 2, FRAME_INDENT = 4 };

const char *dump_rank_name(enum dump_rank rank)
{
    static const char *const names[DUMP_RANKS] = {[DUMP_HELD_UP] = "held up",
                                                  [DUMP_UNCLEAR] = "waiting",
                                                  [DUMP_RUNNING] = "running",
                                                  [DUMP_IDLE] = "idle"};
    return names[rank];
}

/* A line that is neither wrapped nor clipped, so that it can be searched for. */
static void put_whole_line(const struct canvas *canvas, int indent, const char *text)
{
    struct page *page = canvas->page;
    int width = page->width;
    page->width = INT_MAX;
    page_pad(page, PLAIN, indent);
    page_put(page, PLAIN, text);
    page_newline(page);
    page->width = width;
}

static void put_detail(const struct canvas *canvas, const char *text)
{
    put_whole_line(canvas, DETAIL_INDENT, text);
}

/* "held up (futex)", "running". */
static const char *describe_state(const struct dump_group *group, struct arena *arena)
{
    const struct goroutine_figures *goroutines = dump_group_goroutines(group);
    const char *rank = dump_rank_name(group->rank);
    if (goroutines) {
        const char *state = goroutine_state_names[goroutines->state];
        if (group->rank == DUMP_RUNNING)
            return state;
        return arena_printf(arena, "%s (%s)", rank,
                            goroutines->reason ? goroutines->reason : state);
    }
    if (group->wait)
        return arena_printf(arena, "%s (%s)", rank, state_info[group->wait->kind->state].name);
    double queued = 0, running = 0;
    VEC_EACH (row, group->rows) {
        queued += (*row)->shares[STATE_RUNNABLE];
        running += (*row)->shares[STATE_RUNNING];
    }
    return queued > running ? "running (mostly waiting for a CPU)" : rank;
}

static const char *name_goroutines(const struct summary *summary, const struct dump_group *group,
                                   struct arena *arena)
{
    const struct thread_row *row = group->rows.at[0];
    unsigned long long id = row->goroutines->example;
    bool sampled = row->process->goroutines_read < row->process->goroutines;
    const char *name = arena_printf(arena, "goroutine %llu", id);
    if (group->count > 1)
        name = arena_printf(arena, "%s%zu goroutines, such as %llu", sampled ? "about " : "",
                            group->count, id);
    return arena_printf(arena, "%s%s%s", name, dump_name_process(summary, row, arena),
                        row->goroutines->system ? " (of the runtime)" : "");
}

static void put_heading(const struct canvas *canvas, const struct dump_group *group)
{
    struct arena *arena = canvas->scratch;
    const char *who = dump_group_goroutines(group) ? name_goroutines(canvas->summary, group, arena)
                      : group->count > 1
                          ? sentence_threads((double)group->count, NULL, arena)
                          : dump_name_thread(canvas->summary, group->rows.at[0], arena);
    put_whole_line(canvas, 0, arena_printf(arena, "%s: %s", who, describe_state(group, arena)));
    if (group->rows.len == 1)
        return;
    dump_lines lines = dump_name_members(canvas->summary, group, arena);
    VEC_EACH (line, lines) {
        page_pad(canvas->page, PLAIN, DETAIL_INDENT);
        page_wrap(canvas->page, PLAIN, *line, INT_MAX);
    }
    VEC_FREE(lines);
}

/* ", for 2.5 s", ", for up to 2.5 s"; "" if the wait has only just been seen. */
static const char *describe_waited(const struct dump_group *group, struct arena *arena)
{
    double shortest = INFINITY, longest = 0;
    /* HotSpot wakes a waiter for a monitor now and then, which restarts its clock. */
    bool began_earlier =
        dump_group_goroutines(group) || group->wait->kind->id == WAIT_JAVA_SYNCHRONIZED;
    VEC_EACH (row, group->rows) {
        shortest = fmin(shortest, (*row)->waited);
        longest = fmax(longest, (*row)->waited);
        began_earlier |= (*row)->waited_longer;
    }
    if (longest <= 0)
        return "";
    const char *time = sentence_duration(longest, arena);
    bool same = strcmp(time, sentence_duration(shortest, arena)) == 0 &&
                (group->count == 1 || !dump_group_goroutines(group));
    return arena_printf(arena, ", %s %s%s", same ? "for" : "the longest for",
                        began_earlier ? "at least " : "", time);
}

/* "waiting on mutex pool_lock", "waiting on fsync: /srv/db/wal", "stopped by a signal". */
static const char *describe_wait_in_full(const struct wait_row *wait, struct arena *arena)
{
    const struct wait_kind *kind = wait->kind;
    if (kind->state == STATE_STOPPED)
        return kind->label;
    if (kind->state == STATE_UNKNOWN)
        return arena_printf(arena, "blocked (%s)", wait->wchan ? wait->wchan : kind->label);
    if (wait->lock)
        return arena_printf(arena, "waiting on %s", describe_lock(wait->lock, arena));
    const char *target = describe_resource(&wait->resource, arena);
    if (!target)
        return arena_printf(arena, "waiting on %s", kind->label);
    bool is_variable = resource_kind_is(wait->resource.kind, RESOURCE_IN_MEMORY);
    return arena_printf(arena, "waiting on %s%s %s", kind->label, is_variable ? "" : ":", target);
}

static void put_wait(const struct canvas *canvas, const struct dump_group *group)
{
    struct arena *arena = canvas->scratch;
    const struct wait_row *wait = group->wait;
    put_detail(canvas,
               arena_printf(arena, "%s%s%s", group->assumed ? "probably " : "",
                            describe_wait_in_full(wait, arena), describe_waited(group, arena)));
    if (group->awaited) {
        put_detail(canvas, arena_printf(arena, wait->lock ? "held by %s" : "until %s exits",
                                        dump_name_thread(canvas->summary, group->awaited, arena)));
        return;
    }
    /* The lock changes hands, or records no owner. A peer is named above already. */
    const struct wait_node *chain = wait->lock ? wait->lock->chain : wait->chain;
    enum node_kind next = chain && chain->next ? chain->next->id.kind : NODE_NONE;
    if (next == NODE_HOLDER || next == NODE_INFERRED)
        put_detail(canvas, describe_step(canvas->summary, chain, chain->next, false, arena));
    else if (wait->lock && wait->lock->read_held)
        put_detail(canvas, "held by readers, who are not recorded");
}

/* With what frame_label() leaves out: a Java class's package, and where native code is from. */
static const char *describe_frame_in_full(const struct frame *frame, struct arena *arena)
{
    const char *label = frame_label(frame, arena);
    if (frame->language == LANGUAGE_JAVA && frame->function &&
        strcmp(frame->module, JAVA_DEFAULT_PACKAGE) != 0)
        return arena_printf(arena, "%s.%s", frame->module, label);
    if (frame->language != LANGUAGE_NATIVE)
        return label;
    if (frame->inlined)
        return arena_printf(arena, "%s inlined", label);
    return frame->function && !frame->file ? arena_printf(arena, "%s in %s", label, frame->module)
                                           : label;
}

static const char *describe_origin(const struct dump_group *group)
{
    switch (group->origin) {
    case STACK_LACKING:
        return dump_group_goroutines(group) ? "no stack while on a CPU; see the running threads"
                                            : "no stack";
    case STACK_CPU_SAMPLE:
        return "commonest CPU sample:";
    case STACK_EARLIER_WAIT:
        return group->wait ? "stack of an earlier such wait:"
                           : "no CPU sample; stack of an earlier wait:";
    case STACK_PRESENT:
        break;
    }
    return NULL;
}

static void put_stack(const struct canvas *canvas, const struct dump_group *group)
{
    const struct stack *stack = group->stack;
    struct arena *arena = canvas->scratch;
    if (describe_origin(group))
        put_detail(canvas, describe_origin(group));
    for (size_t i = 0; stack && i < stack->depth; i++)
        put_whole_line(
            canvas, FRAME_INDENT,
            arena_printf(arena, "at %s", describe_frame_in_full(stack->frames[i], arena)));
    if (stack && stack->cut)
        put_whole_line(canvas, FRAME_INDENT, "[cut off]");
}

void dump_group_put(const struct canvas *canvas, const struct dump_group *group)
{
    put_heading(canvas, group);
    if (group->wait)
        put_wait(canvas, group);
    VEC_EACH (lock, group->holds)
        put_detail(canvas, arena_printf(canvas->scratch, "holds %s",
                                        describe_lock(*lock, canvas->scratch)));
    put_stack(canvas, group);
}
