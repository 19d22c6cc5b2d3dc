#include "flame_layout.h"

#include <math.h>
#include <string.h>

/* Running, the other states, idle; for goroutines likewise, after those of threads. */
static int rank_of_state(const struct stack_time *stack_time)
{
    const struct wait_row *wait = stack_time->wait;
    if (!wait)
        return STATE_RUNNING;
    return (wait_row_is_idle(wait) ? 2 * STATES : (int)wait->kind->state) +
           (wait->goroutines ? STATES : 0);
}

/* Never by size, so that frames keep their order from one refresh to the next. */
static int compare_frames(const void *left, const void *right)
{
    const struct stack_node *a = *(struct stack_node *const *)left,
                            *b = *(struct stack_node *const *)right;
    if (a->depth == 1)
        return ORDER(rank_of_state(&a->largest), rank_of_state(&b->largest));
    return strcmp(a->name, b->name);
}

const struct stack_node *flame_child(const struct stack_node *node, uint64_t key)
{
    CHILD_EACH (child, node)
        if ((*child)->key == key)
            return *child;
    return NULL;
}

int flame_frame_end(const struct flame_layout *layout, size_t depth, int x)
{
    const struct stack_node *const *row = layout->rows[depth];
    int end = x + 1;
    while (end < layout->width && row[end] == row[x])
        end++;
    return end;
}

static void find_selection(struct flame_layout *layout, const struct flame_state *state,
                           const struct stack_node *root)
{
    layout->selected = layout->zoom = root;
    for (size_t depth = 1; depth <= state->depth; depth++) {
        const struct stack_node *child = flame_child(layout->selected, state->path[depth].key);
        if (!child)
            break;
        layout->selected = child;
        if (state->path[depth].zoomed)
            layout->zoom = child;
    }
}

static void fill(const struct stack_node **row, int left, int right, const struct stack_node *node)
{
    for (int x = left; x < right; x++)
        row[x] = node;
}

/* A state, or a frame with about a whole thread that is not idle, is shown however narrow it is, so
 * that it can be selected and zoomed. */
static bool deserves_a_column(const struct stack_node *node)
{
    const double whole_thread = 0.5;
    return node->depth == 1 ? node->mean_threads >= SHOWN_THREADS : node->busy >= whole_thread;
}

/* Shares out the parent's columns. A frame that rounds to none is hidden, but for `wanted`, which
 * is on the path to the selection. Returns whether any is shown. */
static bool place_children(const struct stack_node **row, const struct stack_node *parent, int left,
                           int right, const struct stack_node *wanted)
{
    double sum = 0;
    int x = left, wanted_x = -1, reserved = 0;
    CHILD_EACH (child, parent)
        reserved += deserves_a_column(*child);
    /* With more of them, the widths would no longer be to scale. */
    if (reserved > (right - left) / 4)
        reserved = 0;
    CHILD_EACH (child, parent) {
        sum += (*child)->mean_threads;
        int min = reserved && deserves_a_column(*child);
        reserved -= min;
        double share = parent->mean_threads > 0 ? sum / parent->mean_threads : 0;
        double rounded = fmin(left + round(share * (right - left)), right - reserved);
        int end = (int)fmin(fmax(rounded, x + min), right);
        fill(row, x, end, *child);
        if (*child == wanted && end == x)
            wanted_x = x < right ? x : right - 1;
        x = end;
    }
    if (wanted_x >= 0)
        row[wanted_x] = wanted;
    return x > left || wanted_x >= 0;
}

/* Returns whether the row has any frame. */
static bool place_row(struct flame_layout *layout, size_t depth)
{
    const struct stack_node **row = layout->rows[depth];
    const struct stack_node *wanted = layout->selected;
    while (wanted->depth > depth)
        wanted = wanted->parent;
    if (depth <= layout->zoom->depth) {
        fill(row, 0, layout->width, wanted);
        return true;
    }
    bool any = false;
    for (int x = 0, end = 0; x < layout->width; x = end) {
        const struct stack_node *parent = layout->rows[depth - 1][x];
        end = flame_frame_end(layout, depth - 1, x);
        if (parent)
            any |= place_children(row, parent, x, end, wanted);
    }
    return any;
}

const struct flame_layout *flame_lay_out(struct ui *ui, int width)
{
    struct flame_layout *layout = ARENA_NEW(&ui->scratch, struct flame_layout);
    layout->width = width;
    find_selection(layout, &ui->flame, stack_tree_build(ui, TREE_BY_STATE, compare_frames));
    for (size_t depth = 0; depth < ARRAY_LEN(layout->rows); depth++) {
        layout->rows[depth] = arena_zeroed(&ui->scratch, (size_t)width * sizeof **layout->rows);
        if (!place_row(layout, depth))
            break;
        layout->row_count++;
    }
    return layout;
}
