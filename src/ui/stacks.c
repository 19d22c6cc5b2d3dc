/* The Stacks view: a tree of calls, in which a run of frames with no branch is one line. */
#include "stack_tree.h"
#include "threadtop/base/text.h"
#include "threadtop/report/format.h"
#include "threadtop/report/shorten.h"
#include "views.h"

#include <math.h>
#include <string.h>

#define TINY 0.05 /* mean threads; anything smaller comes after all that is larger */
/* Bottom-up, a branch of callers may get a line from this share of its group on. */
#define NOTABLE_CALLERS 0.05

enum { LINES_PER_RUN = 4, FIGURE_WIDTH = 8, LABEL_ROOM = 24, LISTED_STACKS = 20 };

/* What is not idle, then what is, then what is tiny. */
static int tier_of(const struct stack_node *node)
{
    return node->busy >= TINY ? 0 : node->mean_threads >= TINY ? 1 : 2;
}

/* The larger first, as they are printed, so that near ties do not change places. */
static int compare_figures(double a, double b)
{
    return ORDER(round(b * 100), round(a * 100));
}

static int compare_nodes(const void *left, const void *right)
{
    const struct stack_node *a = *(struct stack_node *const *)left,
                            *b = *(struct stack_node *const *)right;
    int order = ORDER(tier_of(a), tier_of(b));
    if (!order && !tier_of(a))
        order = compare_figures(a->busy, b->busy);
    order = order ? order : compare_figures(a->mean_threads, b->mean_threads);
    return order ? order : ORDER(a->key, b->key);
}

/* The frames from `first` to `last`, between which the tree does not branch. */
struct run {
    const struct stack_node *first, *last;
    int indent;
    size_t order;    /* in a walk of the tree */
    double priority; /* for a line on the first screen */
};
typedef VEC(struct run) run_list;

/* The child that has all of a node's time, apart from branches too small to show; or NULL. */
static const struct stack_node *sole_child(const struct stack_node *node, double min)
{
    CHILD_EACH (child, node)
        if ((*child)->mean_threads >= min && (*child)->mean_threads >= node->mean_threads - 2 * min)
            return *child;
    return NULL;
}

/* Appends the runs from `top` down, in the order in which they are drawn. Branches of less than
 * `min` mean threads are left out. */
static void add_runs(run_list *runs, const struct stack_node *top, double min)
{
    run_list todo = {0};
    VEC_PUSH(todo, (struct run){.first = top});
    while (todo.len) {
        todo.len--;
        struct run run = todo.at[todo.len];
        run.last = run.first;
        for (const struct stack_node *next; (next = sole_child(run.last, min));)
            run.last = next;
        run.order = runs->len;
        VEC_PUSH(*runs, run);
        for (size_t i = run.last->child_count; i-- > 0;)
            if (run.last->children[i]->mean_threads >= min)
                VEC_PUSH(todo,
                         (struct run){.first = run.last->children[i], .indent = run.indent + 1});
    }
    VEC_FREE(todo);
}

enum activity { ACTIVITY_RUNNING, ACTIVITY_BLOCKED, ACTIVITY_IDLE, ACTIVITIES };

static enum activity activity_of(const struct stack_node *node)
{
    if (!node->largest.wait)
        return ACTIVITY_RUNNING;
    return stack_time_is_idle(&node->largest) ? ACTIVITY_IDLE : ACTIVITY_BLOCKED;
}

/* Groups go before branches of callers. */
static int compare_priority(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    int order = ORDER(a->indent > 0, b->indent > 0);
    order = order ? order : ORDER(b->priority, a->priority);
    return order ? order : ORDER(a->order, b->order);
}

static int compare_order(const void *left, const void *right)
{
    return ORDER(((const struct run *)left)->order, ((const struct run *)right)->order);
}

static void sort_part(run_list *runs, size_t from, size_t to,
                      int (*compare)(const void *, const void *))
{
    if (to > from)
        qsort(runs->at + from, to - from, sizeof *runs->at, compare);
}

/* Lists the bottom-up groups, and returns how many of the runs make up the first screen. Its lines
 * go to the groups with the largest share of the running, the blocked or the idle time, so that
 * none of the three crowds out the others. Lines that are left go to branches of their callers. */
static size_t list_groups(run_list *runs, const struct stack_node *root, size_t lines)
{
    double totals[ACTIVITIES] = {0};
    CHILD_EACH (group, root)
        totals[activity_of(*group)] += (*group)->mean_threads;
    CHILD_EACH (group, root)
        if ((*group)->mean_threads >= TINY)
            add_runs(runs, *group, fmax((*group)->mean_threads * NOTABLE_CALLERS, TINY / 2));
    VEC_EACH (run, *runs)
        run->priority = run->first->mean_threads / totals[activity_of(run->first)];
    VEC_SORT(*runs, compare_priority);
    while (runs->len > lines && runs->at[runs->len - 1].indent)
        runs->len--;
    size_t first_screen = runs->len < lines ? runs->len : lines;
    sort_part(runs, 0, first_screen, compare_order);
    sort_part(runs, first_screen, runs->len, compare_order);
    return first_screen;
}

/* Appends a run for each of the tiny groups that is not 0.00, without its branches. */
static void list_tiny_groups(run_list *runs, const struct stack_node *root)
{
    CHILD_EACH (group, root) {
        if ((*group)->mean_threads >= TINY || (*group)->mean_threads < SHOWN_THREADS)
            continue;
        size_t at = runs->len;
        add_runs(runs, *group, (*group)->mean_threads * NOTABLE_CALLERS);
        runs->len = at + 1;
    }
}

/* Puts the parts of a run one after the other, on as many lines as it may take. */
struct run_writer {
    const struct canvas *canvas;
    int left;     /* the column at which a further line begins */
    size_t lines; /* how many further lines it may take */
    bool started;
};

static void put_part(struct run_writer *writer, style text_style, const char *text)
{
    struct page *page = writer->canvas->page;
    if (writer->started && writer->lines && text_width(text, page->ascii) >= page_room(page)) {
        writer->lines--;
        page_newline(page);
        page_pad(page, PLAIN, writer->left);
    } else if (writer->started) {
        page_pad(page, PLAIN, page->column + 1);
    }
    writer->started = true;
    page_put(page, text_style, text);
}

/* The columns that a label needs: enough for its start, and to show that a wait is idle. */
static int room_for(const char *label, bool ascii)
{
    const char *mark = "(idle)", *idle = strstr(label, mark);
    size_t start = idle ? (size_t)(idle - label) + strlen(mark) + 1 : 0;
    return 1 + (int)fmin(text_width(label, ascii), fmax((double)start, LABEL_ROOM));
}

/* "post_entry (ledger.c:88) [mutex ledger_lock]". The place gives way to the wait. A group with no
 * telling frame is known by its threads. */
static void put_head(struct run_writer *writer, const struct stack_node *group)
{
    const struct canvas *canvas = writer->canvas;
    struct arena *arena = canvas->scratch;
    bool ascii = canvas->page->ascii;
    struct stack_time shown = group->largest;
    struct wait_row wait = {0};
    if (group->targets_differ) {
        wait = *shown.wait;
        wait.aggregate = true;
        shown.wait = &wait;
    }
    const char *label = arena_printf(arena, "[%s]", stack_time_label(&shown, arena));
    if (group->name) {
        int room = page_room(canvas->page) - (writer->lines ? 0 : room_for(label, ascii));
        const char *place = shown.wait ? describe_frame(group->frame, arena) : NULL;
        if (!place || text_width(place, ascii) > room)
            place = shorten_function(canvas, describe_name(group->name, arena),
                                     (int)fmax(room, LABEL_ROOM));
        put_part(writer, group->busy > 0 ? BOLD : PLAIN, place);
    }
    put_part(writer, stack_time_style(&shown), label);
    if (!group->name)
        put_part(writer, PLAIN,
                 arena_printf(arena, "%s%s", group->task->name,
                              group->tasks_differ ? " and others" : ""));
}

/* Returns how many of the `spare` lines it has taken. */
static size_t put_run(struct ui *ui, const struct canvas *canvas, const struct run *run,
                      size_t spare)
{
    struct page *page = canvas->page;
    const char *arrow = ui->top_down ? (page->ascii ? ">" : "→") : (page->ascii ? "<" : "←");
    style text_style = run->first->busy > 0 ? PLAIN : DIM;
    page_printf(page, text_style, "%*.2f ", FIGURE_WIDTH - 1, run->first->mean_threads);
    page_pad(page, PLAIN, page->column + (int)fmin(run->indent, page->width / 4.0));
    size_t line = page->line_ends.len;
    struct run_writer writer = {.canvas = canvas,
                                .left = page->column + 2,
                                .lines = spare < LINES_PER_RUN ? spare : LINES_PER_RUN - 1};

    const struct stack_node *nodes[MAX_TREE_DEPTH];
    size_t count = 0;
    for (const struct stack_node *node = run->last; node != run->first->parent; node = node->parent)
        nodes[count++] = node;
    while (count-- > 0) {
        const struct stack_node *node = nodes[count];
        if (node->depth == 1 && !ui->top_down) {
            put_head(&writer, node);
            continue;
        }
        const char *name = node->frame ? describe_name(node->name, &ui->scratch) : node->name;
        bool is_wait = ui->top_down && !node->child_count;
        put_part(&writer, is_wait ? stack_time_style(&node->largest) : text_style,
                 node->depth == 1 ? name : arena_printf(&ui->scratch, "%s %s", arrow, name));
    }
    page_newline(page);
    body_link_line(&ui->body, line, run->first->key, VIEW_STACK_DETAIL, NULL);
    return page->line_ends.len - line - 1;
}

/* Sums the top-level nodes that have no line. */
static void put_rest(struct page *page, const struct stack_node *root, double min)
{
    double rest = 0;
    size_t count = 0;
    CHILD_EACH (child, root) {
        rest += (*child)->mean_threads < min ? (*child)->mean_threads : 0;
        count += (*child)->mean_threads < min;
    }
    if (rest >= SHOWN_THREADS)
        page_line(page, DIM, "%*.2f in %zu smaller group%s", FIGURE_WIDTH - 1, rest, count,
                  text_plural((double)count));
}

static void put_bottom_up(struct ui *ui, const struct canvas *canvas, const struct stack_node *root)
{
    size_t lines = ui->body_height > ui->body.pinned ? ui->body_height - ui->body.pinned : 0;
    run_list runs = {0};
    size_t first_screen = list_groups(&runs, root, lines), spare = lines - first_screen;
    list_tiny_groups(&runs, root);
    VEC_EACH (run, runs)
        spare -= put_run(ui, canvas, run, run->first->busy >= TINY ? spare : 0);
    put_rest(canvas->page, root, SHOWN_THREADS);
    VEC_FREE(runs);
}

static void put_top_down(struct ui *ui, const struct canvas *canvas, const struct stack_node *root)
{
    double min = fmin(fmax(root->busy, 1) * SHOWN_THREADS, 0.5);
    run_list runs = {0};
    CHILD_EACH (child, root)
        if ((*child)->mean_threads >= min)
            add_runs(&runs, *child, min);
    VEC_EACH (run, runs)
        put_run(ui, canvas, run, LINES_PER_RUN);
    put_rest(canvas->page, root, min);
    VEC_FREE(runs);
}

static void build_stacks(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    page_line(canvas->page, BOLD, "THREADS %s, %s", stack_tree_mode_title(ui),
              ui->top_down ? "top-down: callers first" : "bottom-up: callees first");
    body_pin(&ui->body);
    const struct stack_node *root =
        stack_tree_build(ui, ui->top_down ? TREE_TOP_DOWN : TREE_BOTTOM_UP, compare_nodes);
    if (root->mean_threads < SHOWN_THREADS)
        stack_tree_explain_empty(ui, canvas->page);
    else if (ui->top_down)
        put_top_down(ui, canvas, root);
    else
        put_bottom_up(ui, canvas, root);
}

static bool stacks_input(struct ui *ui, int key)
{
    if (key == 'm')
        stack_tree_next_mode(ui);
    else if (key == 't')
        ui->top_down = !ui->top_down;
    else if (key == 'f')
        ui_open(ui, VIEW_FLAME, 0);
    return key == 'm' || key == 't' || key == 'f';
}

const struct view stacks_view = {
    .title = "Stacks",
    .build = build_stacks,
    .input = stacks_input,
    .keys = "f Flame graph|m States|t Invert|/ Filter",
    .help = "m chooses all states, on a CPU or held up; t turns the tree over; f draws a flame "
            "graph, in which the arrows move, Enter zooms in and Esc zooms out",
};

static void build_detail(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    merged_list list = stack_tree_stacks_of(ui, screen->subject);
    stacks_put(canvas, &list, LISTED_STACKS, false);
    if (!canvas->page->line_ends.len)
        page_line(canvas->page, PLAIN, "No whole stack in this window is large enough to show.");
    VEC_FREE(list);
}

const struct view stack_detail_view = {
    .title = "Stack",
    .build = build_detail,
};
