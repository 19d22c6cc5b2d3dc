#include "stack_tree.h"

#include "threadtop/analysis/code_sites.h"
#include "threadtop/report/describe.h"
#include "threadtop/runtime/rules.h"

#include <string.h>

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

const char *stack_tree_mode_title(const struct ui *ui)
{
    return modes[ui->stack_mode].title;
}

void stack_tree_next_mode(struct ui *ui)
{
    ui->stack_mode = (ui->stack_mode + 1) % ARRAY_LEN(modes);
}

void stack_tree_explain_empty(const struct ui *ui, struct page *page)
{
    page_line(page, DIM, "None in this window%s.", *ui->filter ? " matches the filter" : "");
}

static bool matches(const struct stack_time *stack_time, const struct thread_row *row,
                    const char *filter)
{
    for (size_t i = 0; stack_time->stack && i < stack_time->stack->depth; i++)
        if (strcasestr(code_sites_name(stack_time->stack->frames[i]), filter))
            return true;
    return strcasestr(row->name, filter) ||
           (stack_time->wait && strcasestr(stack_time->wait->kind->label, filter));
}

static bool is_selected(const void *subject, const struct thread_row *row,
                        const struct stack_time *stack_time)
{
    const struct ui *ui = subject;
    if ((*ui->filter && !matches(stack_time, row, ui->filter)) ||
        (ui->options.listing.selection.hide_idle && stack_time_is_idle(stack_time)))
        return false;
    return modes[ui->stack_mode].includes(stack_time);
}

/* The nodes that one stack passes through. */
struct path {
    struct step {
        const char *name;
        const struct frame *frame;
        uint64_t key;
    } steps[MAX_TREE_DEPTH];
    size_t count;
    enum tree_shape shape;
};

/* `variant` tells apart nodes that have the same name. */
static void add_step(struct path *path, const char *name, const struct frame *frame,
                     uint64_t variant)
{
    uint64_t parent = path->count ? path->steps[path->count - 1].key : path->shape;
    path->steps[path->count++] =
        (struct step){.name = name, .frame = frame, .key = hash_text(parent + variant, name)};
}

/* Frames with no symbol go by their file, and a run of them is one step: by address, each would be
 * too small to show. */
static void add_frame(struct path *path, const struct frame *frame)
{
    const struct frame *last = path->count ? path->steps[path->count - 1].frame : NULL;
    if (frame->function || !last || last->function || last->module != frame->module)
        add_step(path, code_sites_name(frame), frame, 0);
}

static void add_mark_of_lost_callers(struct path *path, const struct stack_time *stack_time)
{
    if (stack_time->stack ? stack_time->stack->cut : !stack_time->in_kernel)
        add_step(path, stack_time->stack ? "[cut off]" : "[no stack]", NULL, 0);
}

/* The frames [first, end) that are worth showing, innermost first. */
struct frame_range {
    size_t first, end;
    const struct frame *head; /* the first of them, if it is the one that tells most */
    bool has_own_code;
};

/* Library frames at both ends are left out, since nearly every path would have them. */
static struct frame_range frames_of(const struct stack_time *stack_time)
{
    const struct stack *stack = stack_time->stack;
    if (!stack)
        return (struct frame_range){0};
    struct frame_range range = {.end = stack->depth, .head = stack_time_head(stack_time)};
    while (range.head && stack->frames[range.first] != range.head)
        range.first++;
    size_t own_end = range.end;
    while (own_end > range.first && stack_is_runtime(stack->frames[own_end - 1]))
        own_end--;
    range.has_own_code = own_end > range.first;
    if (range.has_own_code && !stack->cut)
        range.end = own_end;
    return range;
}

/* Equal for stacks whose labels differ at most in what is waited on. */
static uint64_t hash_activity(const struct stack_time *stack_time, struct arena *arena)
{
    const struct wait_row *wait = stack_time->wait;
    if (!wait)
        return hash_text(0, stack_time_label(stack_time, arena));
    return hash_number(hash_text(wait->goroutines, wait->kind->name), wait->idleness);
}

/* Waits are grouped by source line, and running code by function. */
static void find_bottom_up(struct arena *arena, const struct stack_time *stack_time,
                           struct path *path)
{
    struct frame_range range = frames_of(stack_time);
    const struct frame *head = range.head;
    uint64_t variant = hash_activity(stack_time, arena);
    if (head && stack_time->wait)
        add_step(path, frame_name(head, arena), head, hash_number(variant, head->key));
    else
        add_step(path, head ? code_sites_name(head) : NULL, head, variant);
    /* How a runtime parks its own threads is of no interest. */
    if (!head && stack_time_is_idle(stack_time))
        return;
    for (size_t i = range.first + (head != NULL); i < range.end; i++) {
        const struct frame *frame = stack_time->stack->frames[i];
        if (!range.has_own_code || !stack_is_runtime(frame))
            add_frame(path, frame);
    }
    add_mark_of_lost_callers(path, stack_time);
}

static const char *state_of(const struct stack_time *stack_time, struct arena *arena)
{
    const struct wait_row *wait = stack_time->wait;
    const char *name = stack_time_is_idle(stack_time)
                           ? "idle"
                           : state_info[wait ? wait->kind->state : STATE_RUNNING].name;
    return wait && wait->goroutines ? arena_printf(arena, "%s (goroutines)", name) : name;
}

static void find_top_down(struct arena *arena, const struct stack_time *stack_time,
                          struct path *path)
{
    struct frame_range range = frames_of(stack_time);
    /* The program's own wrappers around a wait are part of its call tree. */
    const struct stack *stack = stack_time->stack;
    for (size_t i = range.first ? stack_site_start(stack) : 0; i < range.first; i++)
        if (!stack_is_runtime(stack->frames[i]))
            range.first = i;
    if (path->shape == TREE_BY_STATE)
        add_step(path, state_of(stack_time, arena), NULL, 0);
    add_mark_of_lost_callers(path, stack_time);
    for (size_t i = range.end; i-- > range.first;)
        add_frame(path, stack->frames[i]);
    const char *label = stack_time_label(stack_time, arena);
    /* Under the state "running", a step "[running]" would say nothing. */
    if (path->shape != TREE_BY_STATE || strcmp(label, state_info[STATE_RUNNING].name) != 0)
        add_step(path, arena_printf(arena, "[%s]", label), NULL, 0);
}

static void find_path(struct arena *arena, const struct stack_time *stack_time,
                      enum tree_shape shape, struct path *path)
{
    path->count = 0;
    path->shape = shape;
    if (shape == TREE_BOTTOM_UP)
        find_bottom_up(arena, stack_time, path);
    else
        find_top_down(arena, stack_time, path);
}

/* A wait that ended before its target was looked up is no evidence of another target. */
static bool has_other_target(const struct wait_row *wait, const struct wait_row *usual)
{
    if (!wait || !usual || hash_wait_target(wait) == hash_wait_target(usual))
        return false;
    return wait->aggregate || resource_has_label(&wait->resource) ||
           (wait->lock && wait->lock->address);
}

static void add_time(struct stack_node *node, const struct merged *merged)
{
    const struct stack_time *stack_time = &merged->stack_time;
    const struct wait_row *wait = stack_time->wait;
    node->mean_threads += stack_time->mean_threads;
    node->busy += stack_time_is_idle(stack_time) ? 0 : stack_time->mean_threads;
    node->goroutines += wait && wait->goroutines ? stack_time->mean_threads : 0;
    node->tasks_differ |= merged->members > 1 || merged->first != node->task;
    node->targets_differ |= node->depth == 1 && has_other_target(wait, node->largest.wait);
}

struct tree {
    struct stack_node *root;
    struct map by_key;
    VEC(struct stack_node *) nodes; /* all but the root */
};

static void add_path(struct tree *tree, const struct path *path, const struct merged *merged,
                     struct arena *arena)
{
    struct stack_node *parent = tree->root;
    add_time(parent, merged);
    for (const struct step *step = path->steps; step < path->steps + path->count; step++) {
        struct stack_node *node = map_get(&tree->by_key, step->key);
        if (!node) {
            node = ARENA_NEW(arena, struct stack_node);
            *node = (struct stack_node){.key = step->key,
                                        .name = step->name,
                                        .frame = step->frame,
                                        .largest = merged->stack_time,
                                        .task = merged->first,
                                        .depth = parent->depth + 1,
                                        .parent = parent};
            parent->child_count++;
            map_put(&tree->by_key, step->key, node);
            VEC_PUSH(tree->nodes, node);
        }
        add_time(node, merged);
        parent = node;
    }
}

/* Fills each `children`, whose size has been counted, and sorts it. */
static void link_children(struct tree *tree, int (*compare)(const void *, const void *),
                          struct arena *arena)
{
    VEC_EACH (node, tree->nodes) {
        struct stack_node *parent = (*node)->parent;
        if (!parent->children) {
            parent->children = arena_zeroed(arena, parent->child_count * sizeof *parent->children);
            parent->child_count = 0;
        }
        parent->children[parent->child_count++] = *node;
    }
    VEC_PUSH(tree->nodes, tree->root);
    VEC_EACH (node, tree->nodes)
        if ((*node)->child_count > 1)
            qsort((*node)->children, (*node)->child_count, sizeof *(*node)->children, compare);
}

struct stack_node *stack_tree_build(struct ui *ui, enum tree_shape shape,
                                    int (*compare)(const void *, const void *))
{
    struct tree tree = {.root = ARENA_NEW(&ui->scratch, struct stack_node)};
    merged_list list = stacks_merge(ui->summary, is_selected, ui);
    VEC_EACH (merged, list) {
        struct path path;
        find_path(&ui->scratch, &merged->stack_time, shape, &path);
        add_path(&tree, &path, merged, &ui->scratch);
    }
    link_children(&tree, compare, &ui->scratch);
    VEC_FREE(list);
    VEC_FREE(tree.nodes);
    map_free(&tree.by_key);
    return tree.root;
}

static bool passes_through(struct arena *arena, const struct stack_time *stack_time, uint64_t key)
{
    for (enum tree_shape shape = 0; shape < TREE_SHAPES; shape++) {
        struct path path;
        find_path(arena, stack_time, shape, &path);
        for (size_t i = 0; i < path.count; i++)
            if (path.steps[i].key == key)
                return true;
    }
    return false;
}

merged_list stack_tree_stacks_of(struct ui *ui, uint64_t key)
{
    merged_list list = stacks_merge(ui->summary, is_selected, ui);
    size_t kept = 0;
    VEC_EACH (merged, list)
        if (passes_through(&ui->scratch, &merged->stack_time, key))
            list.at[kept++] = *merged;
    list.len = kept;
    return list;
}
