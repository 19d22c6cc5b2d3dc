#include "threadtop/report/stacks.h"

#include "threadtop/base/text.h"
#include "threadtop/report/format.h"

#include <math.h>
#include <string.h>

#define SHOWN 0.005 /* the least that does not round to 0.00 */
#define MICROSECONDS 1e6

enum { BRIEF_FRAMES = 5, INDENT = 8 };

bool trace_is_idle(const struct trace *trace)
{
    return trace->wait && trace->wait->verdict.idle == IDLE_YES;
}

const char *trace_label(const struct trace *trace, struct arena *arena)
{
    return trace->wait        ? look_wait_label(trace->wait, arena)
           : trace->in_kernel ? "running in the kernel"
                              : "running";
}

style trace_look(const struct trace *trace)
{
    return trace->wait ? look_of_wait(trace->wait) : look_of_state(STATE_RUNNING);
}

static uint64_t key_of(const struct trace *trace)
{
    uint64_t key = hash_number(trace->stack ? trace->stack->key : 0, trace->in_kernel);
    if (!trace->wait)
        return key;
    const struct verdict *verdict = &trace->wait->verdict;
    key = hash_number(key, verdict->state * 4 + verdict->idle);
    return hash_text(hash_text(key, verdict->reason), trace->wait->target);
}

static int compare_merged(const void *left, const void *right)
{
    const struct trace *a = left, *b = right;
    if (trace_is_idle(a) != trace_is_idle(b))
        return ORDER(trace_is_idle(a), trace_is_idle(b));
    int order = ORDER(round(b->threads / SHOWN), round(a->threads / SHOWN));
    return order ? order : ORDER(key_of(a), key_of(b));
}

merged_list stacks_merge(const struct summary *summary, trace_test *test, const void *subject)
{
    merged_list list = {0};
    struct indexes places = {0};
    ROW_EACH (row, summary) {
        TRACE_EACH (trace, row) {
            if (test && !test(subject, row, trace))
                continue;
            size_t at = indexes_find(&places, key_of(trace), list.len);
            if (at >= list.len) {
                VEC_PUSH(list, (struct merged){*trace, row, 1});
                continue;
            }
            list.at[at].trace.threads += trace->threads;
            list.at[at].members += list.at[at].first != row;
        }
    }
    indexes_free(&places);
    VEC_SORT(list, compare_merged);
    return list;
}

static void put_frames(const struct canvas *canvas, const struct trace *trace, bool brief)
{
    const struct stack *stack = trace->stack;
    const struct frame *site = stack_site(stack);
    struct page *page = canvas->page;
    size_t at = 0, shown = 0;
    while (brief && trace->wait && site && stack->frames[at] != site)
        at++;
    for (; at < stack->depth && (!brief || shown < BRIEF_FRAMES); at++) {
        const struct frame *frame = stack->frames[at];
        bool library = stack_is_runtime(frame);
        if (brief && site && library && shown)
            continue;
        shown++;
        page_pad(page, PLAIN, INDENT);
        page_put(page, library || trace_is_idle(trace) ? DIM : PLAIN,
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

void stacks_put(const struct canvas *canvas, const merged_list *list, size_t most, bool brief)
{
    struct page *page = canvas->page;
    size_t count = 0;
    VEC_EACH (merged, *list) {
        const struct trace *trace = &merged->trace;
        if (!trace->stack || trace->threads < SHOWN || count == most)
            continue;
        if (!count++) {
            page_newline(page);
            page_line(page, BOLD, "THREADS STACKS, innermost frame first");
        }
        page_printf(page, PLAIN, "%7.2f ", trace->threads);
        page_put(page, trace_look(trace), trace_label(trace, canvas->scratch));
        if (merged->members == 1)
            page_offer(page, PLAIN, ": %s", merged->first->name);
        else
            page_offer(page, PLAIN, ": %s and %zu more", merged->first->name, merged->members - 1);
        page_newline(page);
        put_frames(canvas, trace, brief);
    }
}

/* A semicolon ends a frame, and a control character could end the line. */
static void write_frame(FILE *file, const char *name)
{
    fputc(';', file);
    while (*name) {
        struct glyph glyph = text_next(&name, false);
        fwrite(*glyph.bytes == ';' ? ":" : glyph.bytes, 1, glyph.len, file);
    }
}

static void write_line(FILE *file, const struct trace *trace, struct arena *arena)
{
    fputs(state_info[trace->wait ? trace->wait->verdict.state : STATE_RUNNING].name, file);
    const struct stack *stack = trace->stack;
    if (stack && stack->cut)
        write_frame(file, "[cut off]");
    for (size_t i = stack ? stack->depth : 0; i-- > 0;)
        write_frame(file, frame_name(stack->frames[i], arena));
    if (!stack)
        write_frame(file, trace->in_kernel ? "[kernel]" : "[no stack]");
    if (trace->wait)
        write_frame(file, arena_printf(arena, "[%s]", look_wait_label(trace->wait, arena)));
}

void stacks_write_folded(FILE *file, const struct summary *summary)
{
    merged_list list = stacks_merge(summary, NULL, NULL);
    struct arena arena = {0};
    /* Stacks that differ only in line numbers read the same, and so are one line. */
    VEC(struct spot) lines = {0};
    struct indexes places = {0};
    VEC_PUSH(lines,
             (struct spot){NULL, "runnable;[waiting for a CPU]", summary->states[STATE_RUNNABLE]});
    VEC_EACH (merged, list) {
        char *text = NULL;
        FILE *line = open_memstream(&text, &(size_t){0});
        if (!line)
            abort();
        write_line(line, &merged->trace, &arena);
        fclose(line);
        size_t at = indexes_find(&places, hash_text(0, text), lines.len);
        if (at >= lines.len)
            VEC_PUSH(lines, (struct spot){NULL, arena_strdup(&arena, text)});
        lines.at[at].threads += merged->trace.threads;
        free(text);
    }
    VEC_EACH (line, lines) {
        double weight = round(line->threads * summary->seconds * MICROSECONDS);
        if (weight > 0)
            fprintf(file, "%s %.0f\n", line->name, weight);
    }
    indexes_free(&places);
    VEC_FREE(lines);
    VEC_FREE(list);
    arena_free(&arena);
}
