/* The Stacks view: a tree of calls, in which a run of frames with no branch is one line. */
#include "threadtop/report/stacks.h"

#include "threadtop/runtime/rules.h"
#include "views.h"

#include <math.h>
#include <string.h>

/* Branches below this share of the non-idle time (or of one thread, if that is more) are left
 * out. */
#define MIN_SHARE 0.005

enum { MAX_PATH = MAX_STACK_DEPTH + 2, LINES_PER_RUN = 4, LISTED_STACKS = 20 };

static bool is_any(const struct stack_time *stack_time)
{
    return true;
}

static bool is_running(const struct stack_time *stack_time)
{
    return !stack_time->wait;
}

static bool is_held_up(const struct stack_time *stack_time)
{
    return stack_time->wait && stack_time->wait->idleness == IDLENESS_HELD_UP;
}

/* The m key cycles through these. `ui->stack_mode` is the index. */
static const struct {
    const char *title;
    bool (*includes)(const struct stack_time *stack_time);
} modes[] = {{"all states", is_any}, {"on a CPU", is_running}, {"held up", is_held_up}};

struct node {
    uint64_t key; /* a hash of the path from the root */
    const char *name;
    double threads, busy; /* `busy` is the part that is not idle */
    style text_style;     /* of its largest stack */
    struct node *children, *sibling;
};

static bool matches(const struct stack_time *stack_time, const struct thread_row *row,
                    const char *filter)
{
    for (size_t i = 0; stack_time->stack && i < stack_time->stack->depth; i++) {
        const struct frame *frame = stack_time->stack->frames[i];
        if (strcasestr(frame->function ? frame->function : frame->module, filter))
            return true;
    }
    return strcasestr(row->name, filter) ||
           (stack_time->wait && strcasestr(stack_time->wait->kind->label, filter));
}

static bool is_shown(const void *subject, const struct thread_row *row,
                     const struct stack_time *stack_time)
{
    const struct ui *ui = subject;
    if ((*ui->filter && !matches(stack_time, row, ui->filter)) ||
        (ui->options.listing.selection.hide_idle && stack_time_is_idle(stack_time)))
        return false;
    return modes[ui->stack_mode].includes(stack_time);
}

/* Fills `path` with the names from the tree's root on, and returns their number. Library frames at
 * both ends of the stack are dropped, since nearly every path would have them. */
static size_t path_of(const struct ui *ui, const struct stack_time *stack_time, struct arena *arena,
                      const char **path)
{
    const struct stack *stack = stack_time->stack;
    const struct frame *site = stack ? stack_site(stack) : NULL;
    size_t count = 0, first = 0, end = stack ? stack->depth : 0;
    while (site && stack_time->wait && stack->frames[first] != site)
        first++;
    while (site && !stack->cut && stack_is_runtime(stack->frames[end - 1]))
        end--;
    path[count++] = arena_printf(arena, "[%s]", stack_time_label(stack_time, arena));
    for (size_t i = first; i < end; i++)
        path[count++] = frame_name(stack->frames[i], arena);
    if (stack ? stack->cut : !stack_time->in_kernel)
        path[count++] = stack ? "[cut off]" : "[no stack]";
    for (size_t i = 0; ui->top_down && i < count / 2; i++) {
        const char *name = path[i];
        path[i] = path[count - 1 - i];
        path[count - 1 - i] = name;
    }
    return count;
}

static void add_path(struct ui *ui, struct map *nodes, struct node *node,
                     const struct stack_time *stack_time)
{
    const char *path[MAX_PATH];
    size_t count = path_of(ui, stack_time, &ui->scratch, path);
    for (size_t i = 0;; i++) {
        node->threads += stack_time->mean_threads;
        node->busy += stack_time_is_idle(stack_time) ? 0 : stack_time->mean_threads;
        if (i == count)
            return;
        uint64_t key = hash_text(node->key, path[i]);
        struct node *child = map_get(nodes, key);
        if (!child) {
            child = ARENA_NEW(&ui->scratch, struct node);
            *child = (struct node){key, path[i], .text_style = stack_time_style(stack_time),
                                   .sibling = node->children};
            node->children = child;
            map_put(nodes, key, child);
        }
        node = child;
    }
}

struct branch {
    const struct node *node;
    int depth;
};
typedef VEC(struct branch) branch_list;

/* Ascending, because branches are popped from the end of the list and the largest is drawn
 * first. */
static int compare_branches(const void *left, const void *right)
{
    const struct node *a = ((const struct branch *)left)->node,
                      *b = ((const struct branch *)right)->node;
    int order = ORDER(round(a->busy / MIN_SHARE), round(b->busy / MIN_SHARE));
    order = order ? order : ORDER(round(a->threads / MIN_SHARE), round(b->threads / MIN_SHARE));
    return order ? order : strcmp(b->name, a->name);
}

static void push_children(branch_list *todo, const struct node *node, int depth, double min)
{
    size_t first = todo->len;
    for (const struct node *child = node->children; child; child = child->sibling)
        if (child->threads >= min)
            VEC_PUSH(*todo, (struct branch){child, depth});
    if (todo->len > first)
        qsort(todo->at + first, todo->len - first, sizeof *todo->at, compare_branches);
}

/* The child that has all of a node's time, apart from branches too small to show; or NULL. */
static const struct node *sole_child(const struct node *node, double min)
{
    for (const struct node *child = node->children; child; child = child->sibling)
        if (child->threads >= min && child->threads >= node->threads - 2 * min)
            return child;
    return NULL;
}

static void put_tree(struct ui *ui, struct page *page, const struct node *root)
{
    const char *arrow = ui->top_down ? (page->ascii ? ">" : "→") : (page->ascii ? "<" : "←");
    double min = fmin(fmax(root->busy, 1) * MIN_SHARE, 0.5);
    branch_list todo = {0};
    push_children(&todo, root, 0, min);
    while (todo.len) {
        todo.len--;
        struct branch branch = todo.at[todo.len];
        const struct node *node = branch.node;
        const char *text =
            branch.depth ? arena_printf(&ui->scratch, "%s %s", arrow, node->name) : node->name;
        for (const struct node *next; (next = sole_child(node, min));) {
            node = next;
            text = arena_printf(&ui->scratch, "%s %s %s", text, arrow, node->name);
        }
        page_printf(page, node->busy > 0 ? PLAIN : DIM, "%7.2f ", branch.node->threads);
        page_pad(page, PLAIN,
                 page->column + (branch.depth < page->width / 4 ? branch.depth : page->width / 4));
        size_t line = page->line_ends.len;
        page_wrap(page, node->text_style, text, LINES_PER_RUN);
        body_link_line(&ui->body, line, branch.node->key, VIEW_STACK_DETAIL, NULL);
        push_children(&todo, node, branch.depth + 1, min);
    }
    VEC_FREE(todo);
}

static void build_stacks(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    page_line(canvas->page, BOLD, "THREADS %s, %s", modes[ui->stack_mode].title,
              ui->top_down ? "top-down: callers first" : "bottom-up: callees first");
    body_pin(&ui->body);
    merged_list list = stacks_merge(ui->summary, is_shown, ui);
    struct map nodes = {0};
    struct node root = {0};
    VEC_EACH (merged, list)
        add_path(ui, &nodes, &root, &merged->stack_time);
    put_tree(ui, canvas->page, &root);
    if (root.threads < MIN_SHARE)
        page_line(canvas->page, DIM, "None in this window.");
    map_free(&nodes);
    VEC_FREE(list);
}

static bool stacks_input(struct ui *ui, int key)
{
    if (key == 'm')
        ui->stack_mode = (ui->stack_mode + 1) % ARRAY_LEN(modes);
    else if (key == 't')
        ui->top_down = !ui->top_down;
    return key == 'm' || key == 't';
}

const struct view stacks_view = {
    .title = "Stacks",
    .build = build_stacks,
    .input = stacks_input,
    .keys = "m Which|t Turn over|/ Filter",
    .help = "m chooses all states, on a CPU or held up; t turns the tree over",
};

static void build_detail(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    merged_list list = stacks_merge(ui->summary, is_shown, ui);
    size_t kept = 0;
    VEC_EACH (merged, list) {
        const char *path[MAX_PATH];
        uint64_t key = 0;
        size_t count = path_of(ui, &merged->stack_time, &ui->scratch, path);
        for (size_t i = 0; i < count && key != screen->subject; i++)
            key = hash_text(key, path[i]);
        if (key == screen->subject)
            list.at[kept++] = *merged;
    }
    list.len = kept;
    stacks_put(canvas, &list, LISTED_STACKS, false);
    if (!canvas->page->line_ends.len)
        page_line(canvas->page, PLAIN, "No whole stack in this window is large enough to show.");
    VEC_FREE(list);
}

const struct view stack_detail_view = {
    .title = "Stack",
    .build = build_detail,
};
