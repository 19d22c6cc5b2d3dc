#include "pane_stack.h"

#include "threadtop/report/describe.h"
#include "threadtop/runtime/rules.h"

#define NEARLY_ALL 0.995 /* more rounds to 100% */

enum { NUMBER_WIDTH = 5 };

/* Frames are kept in this order, and within a rank from the inside out. */
enum rank { RANK_SITE, RANK_CALLED, RANK_OWN, RANK_INNER, RANK_REST, RANKS };

/* `site` is the depth of the frame that tells most. */
static enum rank rank_of(const struct stack *stack, size_t depth, size_t site)
{
    const struct frame *frame = stack->frames[depth];
    if (depth == site)
        return RANK_SITE;
    if (depth + 1 == site)
        return RANK_CALLED;
    if (frame->function && !stack_is_runtime(frame))
        return RANK_OWN;
    return depth < site && frame->function ? RANK_INNER : RANK_REST;
}

static void choose_frames(const struct stack *stack, size_t site, size_t count, bool *chosen)
{
    for (enum rank rank = 0; rank < RANKS; rank++) {
        for (size_t depth = 0; depth < stack->depth && count; depth++) {
            if (rank_of(stack, depth, site) == rank) {
                chosen[depth] = true;
                count--;
            }
        }
    }
}

/* Frames are numbered, so that a gap shows. */
static void put_frames(const struct canvas *canvas, const struct stack *stack, size_t lines)
{
    struct page *page = canvas->page;
    size_t site = call_site_of(stack, NULL).depth;
    bool *chosen = arena_zeroed(canvas->scratch, stack->depth * sizeof *chosen);
    choose_frames(stack, site, lines, chosen);
    for (size_t depth = 0; depth < stack->depth; depth++) {
        const struct frame *frame = stack->frames[depth];
        if (!chosen[depth])
            continue;
        page_printf(page, DIM, "#%zu", depth);
        page_pad(page, PLAIN, NUMBER_WIDTH);
        page_put(page,
                 depth == site             ? BOLD
                 : stack_is_runtime(frame) ? DIM
                                           : PLAIN,
                 describe_frame(frame, canvas->scratch));
        if (depth == site && frame->source)
            page_offer(page, PLAIN, "  | %s", frame->source);
        else if (frame->function && !frame->file)
            page_offer(page, DIM, " in %s", frame->module);
        page_newline(page);
    }
}

void pane_stack_put(const struct canvas *canvas, const merged_list *stacks, bool on_cpu,
                    size_t lines)
{
    struct page *page = canvas->page;
    const struct stack_time *top = NULL;
    double total = 0;
    VEC_EACH (merged, *stacks) {
        const struct stack_time *time = &merged->stack_time;
        total += time->mean_threads;
        if (time->stack && !(on_cpu && time->wait) &&
            (!top || time->mean_threads > top->mean_threads))
            top = time;
    }
    page_put(page, BOLD, "STACK");
    if (!top) {
        page_line(page, PLAIN, "  %s in this window",
                  on_cpu ? "there is no CPU sample" : "none was taken");
        return;
    }
    if (top->mean_threads < NEARLY_ALL * total)
        page_printf(page, PLAIN, "  %.0f%% of the time", 100 * top->mean_threads / total);
    if (top->stack->depth >= lines)
        page_printf(page, PLAIN, "  %zu of %zu frames", lines - 1, top->stack->depth);
    page_line(page, stack_time_style(top), "  %s", stack_time_label(top, canvas->scratch));
    put_frames(canvas, top->stack, lines - 1);
}
