#include "threadtop/report/stacks.h"

#include "threadtop/base/text.h"
#include "threadtop/report/format.h"
#include "threadtop/runtime/rules.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define SHOWN 0.005 /* the least that does not round to 0.00 */
#define MICROSECONDS 1e6

enum { BRIEF_FRAMES = 5, INDENT = 8 };

bool stack_time_is_idle(const struct stack_time *stack_time)
{
    return stack_time->wait && wait_row_is_idle(stack_time->wait);
}

const char *stack_time_label(const struct stack_time *stack_time, struct arena *arena)
{
    static const char *const labels[] = {[INSTRUCTION_ORDINARY] = "running",
                                         [INSTRUCTION_ATOMIC] = "running atomic instructions",
                                         [INSTRUCTION_SPIN] = "spinning"};
    const struct stack *stack = stack_time->stack;
    if (stack_time->wait && stack_time->wait->goroutines)
        return arena_printf(arena, "goroutines: %s", describe_wait(stack_time->wait, arena));
    if (stack_time->wait)
        return describe_wait(stack_time->wait, arena);
    if (stack_time->in_kernel)
        return "running in the kernel";
    return labels[stack ? stack->frames[0]->instruction : INSTRUCTION_ORDINARY];
}

style stack_time_style(const struct stack_time *stack_time)
{
    return stack_time->wait ? style_of_wait(stack_time->wait) : style_of_state(STATE_RUNNING);
}

const struct frame *stack_time_head(const struct stack_time *stack_time)
{
    const struct stack *stack = stack_time->stack;
    const struct wait_row *wait = stack_time->wait;
    if (!stack || !wait)
        return stack ? stack_leaf(stack) : NULL;
    struct call_site site = wait->site.stack == stack ? wait->site : call_site_of(stack, NULL);
    /* As in describe_wait_places(). */
    if (wait_row_is_idle(wait) && site.hinted_by)
        return site.hinted_by;
    if (site.under)
        return site.under;
    if (site.frame || site.library_loop)
        return site.frame ? site.frame : site.library_loop;
    /* A goroutine has no name but that of the function in which it began. */
    return wait->goroutines && !stack->cut ? stack->frames[stack->depth - 1] : NULL;
}

static uint64_t key_of(const struct stack_time *stack_time)
{
    uint64_t key =
        hash_number(stack_time->stack ? stack_time->stack->key : 0, stack_time->in_kernel);
    if (!stack_time->wait)
        return key;
    const struct wait_row *wait = stack_time->wait;
    key = hash_number(hash_text(key, wait->kind->name), wait->idleness);
    return hash_number(key, hash_wait_target(wait));
}

static int compare_merged(const void *left, const void *right)
{
    const struct stack_time *a = left, *b = right;
    if (stack_time_is_idle(a) != stack_time_is_idle(b))
        return ORDER(stack_time_is_idle(a), stack_time_is_idle(b));
    int order = ORDER(round(b->mean_threads / SHOWN), round(a->mean_threads / SHOWN));
    return order ? order : ORDER(key_of(a), key_of(b));
}

merged_list stacks_merge(const struct summary *summary, stack_time_test *test, const void *subject)
{
    merged_list list = {0};
    struct indexes places = {0};
    TASK_EACH(row, summary)
    {
        STACK_TIME_EACH (stack_time, row) {
            if (test && !test(subject, row, stack_time))
                continue;
            size_t at = indexes_find(&places, key_of(stack_time), list.len);
            if (at >= list.len) {
                VEC_PUSH(list, (struct merged){*stack_time, row, row, 1});
                continue;
            }
            list.at[at].stack_time.mean_threads += stack_time->mean_threads;
            list.at[at].members += list.at[at].last != row;
            list.at[at].last = row;
        }
    }
    indexes_free(&places);
    VEC_SORT(list, compare_merged);
    return list;
}

static bool has_named_caller(const struct stack *stack, size_t at)
{
    while (++at < stack->depth)
        if (stack->frames[at]->function && !stack_is_runtime(stack->frames[at]))
            return true;
    return false;
}

static void put_frames(const struct canvas *canvas, const struct stack_time *stack_time, bool brief)
{
    const struct stack *stack = stack_time->stack;
    const struct frame *site = call_site_of(stack, NULL).frame;
    struct page *page = canvas->page;
    size_t at = 0, shown = 0;
    while (brief && stack_time->wait && site && stack->frames[at] != site)
        at++;
    for (; at < stack->depth && (!brief || shown < BRIEF_FRAMES); at++) {
        const struct frame *frame = stack->frames[at];
        bool library = stack_is_runtime(frame);
        /* Addresses say little, and would crowd out the callers that have names. */
        if (brief && site && shown &&
            (library || (!frame->function && has_named_caller(stack, at))))
            continue;
        shown++;
        page_pad(page, PLAIN, INDENT);
        page_put(page, library || stack_time_is_idle(stack_time) ? DIM : PLAIN,
                 frame_label(frame, canvas->scratch));
        if (frame->inlined)
            page_offer(page, DIM, " inlined");
        else if (frame->function && !frame->file)
            page_offer(page, DIM, " in %s", frame->module);
        page_newline(page);
        if (frame->source && !brief) {
            page_pad(page, PLAIN, INDENT + 2);
            page_line(page, frame == site ? BOLD : DIM, "| %s", frame->source);
        }
    }
    if (stack->cut && at == stack->depth) {
        page_pad(page, PLAIN, INDENT);
        page_line(page, DIM, "[cut off]");
    }
}

void stacks_put(const struct canvas *canvas, const merged_list *list, size_t max, bool brief)
{
    struct page *page = canvas->page;
    size_t count = 0;
    VEC_EACH (merged, *list) {
        const struct stack_time *stack_time = &merged->stack_time;
        if (!stack_time->stack || stack_time->mean_threads < SHOWN || count == max)
            continue;
        if (!count++) {
            page_newline(page);
            page_line(page, BOLD, "THREADS STACKS, innermost frame first");
        }
        page_printf(page, PLAIN, "%7.2f ", stack_time->mean_threads);
        page_put(page, stack_time_style(stack_time), stack_time_label(stack_time, canvas->scratch));
        bool named = !merged->first->goroutines;
        if (named && merged->members == 1)
            page_offer(page, PLAIN, ": %s", merged->first->name);
        else if (named)
            page_offer(page, PLAIN, ": %s and %zu more", merged->first->name, merged->members - 1);
        page_newline(page);
        put_frames(canvas, stack_time, brief);
    }
}

static bool is_number(const char *text)
{
    return isdigit((unsigned char)*text) && !text[strspn(text, "0123456789.")];
}

/* A semicolon ends a frame, and a control character could end the line. flamegraph.pl takes a
 * number after a space, at the end of a stack, for a second weight. */
static void write_frame(FILE *file, const char *name)
{
    fputc(';', file);
    while (*name) {
        struct glyph glyph = text_next(&name, false);
        if (*glyph.bytes == ';')
            fputc(':', file);
        else if (*glyph.bytes == ' ' && is_number(name))
            fputc('_', file);
        else
            fwrite(glyph.bytes, 1, glyph.len, file);
    }
}

static void write_line(FILE *file, const struct stack_time *stack_time, struct arena *arena)
{
    fputs(state_info[stack_time->wait ? stack_time->wait->kind->state : STATE_RUNNING].name, file);
    const struct stack *stack = stack_time->stack;
    if (stack && stack->cut)
        write_frame(file, "[cut off]");
    for (size_t i = stack ? stack->depth : 0; i-- > 0;)
        write_frame(file, frame_name(stack->frames[i], arena));
    if (!stack)
        write_frame(file, stack_time->in_kernel ? "[kernel]" : "[no stack]");
    if (stack_time->wait)
        write_frame(file, arena_printf(arena, "[%s]", describe_wait(stack_time->wait, arena)));
}

static bool is_of_thread(const void *unused, const struct thread_row *row,
                         const struct stack_time *stack_time)
{
    return !row->goroutines;
}

/* The widths add up to the threads' time, which thousands of goroutines would dwarf. */
void stacks_write_folded(FILE *file, const struct summary *summary)
{
    merged_list list = stacks_merge(summary, is_of_thread, NULL);
    struct arena arena = {0};
    /* Stacks that differ only in line numbers read the same, and so are one line. */
    VEC(struct code_site) lines = {0};
    struct indexes places = {0};
    VEC_PUSH(lines, (struct code_site){NULL, "runnable;[waiting for a CPU]",
                                       summary->states[STATE_RUNNABLE]});
    VEC_EACH (merged, list) {
        char *text = NULL;
        FILE *line = open_memstream(&text, &(size_t){0});
        if (!line)
            abort();
        write_line(line, &merged->stack_time, &arena);
        fclose(line);
        size_t at = indexes_find(&places, hash_text(0, text), lines.len);
        if (at >= lines.len)
            VEC_PUSH(lines, (struct code_site){NULL, arena_strdup(&arena, text)});
        lines.at[at].mean_threads += merged->stack_time.mean_threads;
        free(text);
    }
    VEC_EACH (line, lines) {
        double weight = round(line->mean_threads * summary->seconds * MICROSECONDS);
        if (weight > 0)
            fprintf(file, "%s %.0f\n", line->name, weight);
    }
    indexes_free(&places);
    VEC_FREE(lines);
    VEC_FREE(list);
    arena_free(&arena);
}
