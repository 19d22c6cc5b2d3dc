/* The flame graph. Its root is at the top, and its second row is the states, as in --folded. So
 * each frame has one colour, and the graph can be read with none. */
#include "flame_layout.h"
#include "threadtop/base/text.h"
#include "threadtop/report/format.h"
#include "threadtop/report/shorten.h"
#include "views.h"

#include <math.h>
#include <string.h>

enum { NAME_LINES = 2, FOOTER_LINES = NAME_LINES + 1, WHEEL_ROWS = 3 };
enum { MIN_SHORTENED_STATE = 3, MIN_SHORTENED_NAME = 5 };

/* The body's first line is the heading. */
static size_t visible_rows(const struct ui *ui)
{
    return ui->body_height > 1 ? ui->body_height - 1 : 1;
}

static void scroll_to_selection(struct ui *ui)
{
    struct flame_state *state = &ui->flame;
    size_t rows = visible_rows(ui), depth = state->layout->selected->depth;
    if (state->top + rows > state->layout->row_count)
        state->top = state->layout->row_count > rows ? state->layout->row_count - rows : 0;
    if (depth < state->top)
        state->top = depth;
    else if (depth >= state->top + rows)
        state->top = depth + 1 - rows;
}

static const char *full_name(const struct stack_node *node)
{
    return node->parent ? node->name : "all";
}

/* Empty if too little of the name would be left to tell anything. */
static const char *name_within(const struct canvas *canvas, const struct stack_node *node,
                               int width)
{
    const char *name = full_name(node);
    int min = node->depth == 1 ? MIN_SHORTENED_STATE : MIN_SHORTENED_NAME;
    if (width < min && text_width(name, canvas->page->ascii) > width)
        return "";
    return node->frame && node->frame->function ? shorten_function(canvas, name, width) : name;
}

/* A frame is a block in reverse video, which opens with a line so that its neighbour ends visibly.
 * The selected one is not reversed, and is ruled to its end. */
static void put_frame(const struct canvas *canvas, const struct stack_node *node, int width,
                      bool selected)
{
    struct page *page = canvas->page;
    int end = page->column + width;
    style hue = node->parent ? stack_time_style(&node->largest) : DIM;
    style text_style = selected ? BOLD : hue | REVERSE;
    if (selected)
        page_put(page, text_style, page->ascii ? ">" : "▶");
    else
        page_put(page, text_style, page->ascii ? "|" : "▏");
    const char *name = name_within(canvas, node, width - 1);
    page_cell(page, text_style, name, (int)fmin(text_width(name, page->ascii), width - 1));
    page_pad(page, text_style, selected && page->column < end ? page->column + 1 : end);
    while (page->column < end)
        page_put(page, hue, page->ascii ? "=" : "━");
}

static void put_row(const struct canvas *canvas, const struct flame_layout *layout, size_t depth)
{
    for (int x = 0, end = 0; x < layout->width; x = end) {
        const struct stack_node *node = layout->rows[depth][x];
        end = flame_frame_end(layout, depth, x);
        if (!node)
            continue;
        page_pad(canvas->page, PLAIN, x);
        put_frame(canvas, node, end - x, node == layout->selected);
    }
    page_newline(canvas->page);
}

static void put_heading(const struct ui *ui, const struct canvas *canvas, size_t end)
{
    struct page *page = canvas->page;
    const struct flame_layout *layout = ui->flame.layout;
    size_t above = ui->flame.top, below = layout->row_count - end;
    page_printf(page, BOLD, "FLAME GRAPH %s", stack_tree_mode_title(ui));
    if (layout->zoom->parent)
        page_put(page, BOLD, ", zoomed");
    if (above)
        page_offer(page, PLAIN, "  %zu row%s above", above, text_plural((double)above));
    if (below)
        page_offer(page, PLAIN, "  %zu row%s below", below, text_plural((double)below));
    if (layout->zoom->busy > 0 && layout->zoom->busy < layout->zoom->mean_threads / 2)
        page_offer(page, DIM, "  i hides the idle");
    page_newline(page);
}

static bool is_empty(const struct flame_layout *layout)
{
    return !layout->zoom->parent && !layout->zoom->child_count;
}

static void build(struct ui *ui, const struct canvas *canvas, const struct screen *screen)
{
    const struct flame_layout *layout = flame_lay_out(ui, canvas->page->width);
    ui->flame.layout = layout;
    scroll_to_selection(ui);
    size_t end = ui->flame.top + visible_rows(ui);
    end = end < layout->row_count ? end : layout->row_count;
    if (ui->body_height > 1)
        put_heading(ui, canvas, end);
    if (is_empty(layout))
        stack_tree_explain_empty(ui, canvas->page);
    else
        for (size_t depth = ui->flame.top; depth < end; depth++)
            put_row(canvas, layout, depth);
}

/* "post_entry (ledger.c:88)", or with no source "malloc in libc.so.6". */
static const char *describe_node(const struct stack_node *node, struct arena *arena)
{
    const struct frame *frame = node->frame;
    if (!frame)
        return full_name(node);
    if (!frame->function)
        return arena_printf(arena, "code with no symbols in %s", frame->module);
    if (!frame->file)
        return arena_printf(arena, "%s in %s", frame->function, frame->module);
    return frame_label(frame, arena);
}

static void put_share(struct page *page, const struct stack_node *node,
                      const struct stack_node *whole)
{
    if (whole->depth < node->depth && whole->mean_threads > 0)
        page_offer(page, PLAIN, ", %.1f%% of %s", 100 * node->mean_threads / whole->mean_threads,
                   full_name(whole));
}

static void put_figures(struct page *page, const struct stack_node *node)
{
    double threads = node->mean_threads - node->goroutines;
    if (node->goroutines <= 0 || !node->parent)
        page_printf(page, PLAIN, "%.2f threads", fmax(threads, 0));
    if (node->goroutines > 0)
        page_printf(page, PLAIN, "%s%.2f goroutines", page->column ? " and " : "",
                    node->goroutines);
    const struct stack_node *state = node;
    while (state->parent && state->parent->parent)
        state = state->parent;
    if (state->parent) {
        put_share(page, node, state->parent);
        put_share(page, node, state);
    }
    double own = node->mean_threads;
    CHILD_EACH (child, node)
        own -= (*child)->mean_threads;
    if (node->frame && node->child_count && own >= SHOWN_THREADS)
        page_offer(page, PLAIN, "; %.2f in the function itself", own);
    page_newline(page);
}

static void footer(struct ui *ui, const struct canvas *canvas, const struct item *unused)
{
    struct page *page = canvas->page;
    const struct flame_layout *layout = ui->flame.layout;
    size_t end = page->line_ends.len + FOOTER_LINES;
    if (!is_empty(layout)) {
        const char *name = describe_node(layout->selected, canvas->scratch);
        if (text_width(name, page->ascii) <= page->width)
            page_newline(page);
        page_wrap(page, BOLD, name, NAME_LINES);
        put_figures(page, layout->selected);
    }
    while (page->line_ends.len < end)
        page_newline(page);
}

/* The zoom stays on the frames that are still on the path to the selection. */
static void select_frame(struct flame_state *state, const struct stack_node *node)
{
    state->depth = node->depth;
    for (size_t depth = node->depth + 1; depth < ARRAY_LEN(state->path); depth++)
        state->path[depth].zoomed = false;
    for (; node->parent; node = node->parent) {
        if (state->path[node->depth].key != node->key)
            state->path[node->depth].zoomed = false;
        state->path[node->depth].key = node->key;
    }
}

/* The callee that was selected before, or else the widest; NULL if there is none. */
static const struct stack_node *callee_of(const struct flame_state *state,
                                          const struct stack_node *node)
{
    if (!node->child_count)
        return NULL;
    const struct stack_node *callee = flame_child(node, state->path[node->depth + 1].key);
    if (callee)
        return callee;
    /* From the root, a state that is not idle is of more interest than a wider one that is. */
    callee = node->children[0];
    CHILD_EACH (child, node)
        if ((*child)->busy != callee->busy ? (*child)->busy > callee->busy
                                           : (*child)->mean_threads > callee->mean_threads)
            callee = *child;
    return callee;
}

static void move_vertically(struct flame_state *state, size_t rows, bool down)
{
    const struct stack_node *node = state->layout->selected;
    for (; rows > 0; rows--) {
        const struct stack_node *next = down ? callee_of(state, node) : node->parent;
        if (!next)
            break;
        node = next;
    }
    select_frame(state, node);
}

/* To the next frame on screen in the same row, whichever its caller is. */
static void move_sideways(struct flame_state *state, int direction)
{
    const struct flame_layout *layout = state->layout;
    const struct stack_node *const *row = layout->rows[layout->selected->depth];
    bool passed = false;
    for (int x = direction > 0 ? 0 : layout->width - 1; x >= 0 && x < layout->width;
         x += direction) {
        if (row[x] == layout->selected) {
            passed = true;
        } else if (passed && row[x]) {
            select_frame(state, row[x]);
            return;
        }
    }
}

/* On the frame that fills the width already, it opens that frame's stacks. */
static void zoom_in(struct ui *ui)
{
    struct flame_state *state = &ui->flame;
    const struct stack_node *node = state->layout->selected;
    if (!node->parent)
        return;
    if (node == state->layout->zoom) {
        ui_open(ui, VIEW_STACK_DETAIL, node->key);
        return;
    }
    select_frame(state, node);
    state->path[node->depth].zoomed = true;
    state->top = node->depth - 1;
}

/* To the zoom before. Returns whether there was one to leave. */
static bool zoom_out(struct flame_state *state)
{
    const struct stack_node *zoom = state->layout->zoom;
    for (size_t depth = zoom->depth; depth < ARRAY_LEN(state->path); depth++)
        state->path[depth].zoomed = false;
    state->top = 0;
    return zoom->parent != NULL;
}

static bool flame_input(struct ui *ui, int key)
{
    struct flame_state *state = &ui->flame;
    if (key == INPUT_UP || key == INPUT_DOWN)
        move_vertically(state, 1, key == INPUT_DOWN);
    else if (key == INPUT_WHEEL_UP || key == INPUT_WHEEL_DOWN)
        move_vertically(state, WHEEL_ROWS, key == INPUT_WHEEL_DOWN);
    else if (key == INPUT_PAGE_UP || key == INPUT_PAGE_DOWN)
        move_vertically(state, visible_rows(ui), key == INPUT_PAGE_DOWN);
    else if (key == INPUT_HOME || key == INPUT_END)
        move_vertically(state, MAX_TREE_DEPTH, key == INPUT_END);
    else if (key == INPUT_LEFT || key == INPUT_RIGHT)
        move_sideways(state, key == INPUT_LEFT ? -1 : 1);
    else if (key == '\n')
        zoom_in(ui);
    else if (key == INPUT_ESCAPE || key == INPUT_BACKSPACE)
        return zoom_out(state);
    else if (key == 'm')
        stack_tree_next_mode(ui);
    else if (key == 'f')
        ui->depth--;
    else
        return false;
    return true;
}

/* A click selects a frame, and a click on the selected one is Enter. */
static int flame_click(struct ui *ui, int x, size_t line)
{
    const struct flame_layout *layout = ui->flame.layout;
    size_t depth = ui->flame.top + line - 1;
    if (!line || depth >= layout->row_count || x < 0 || x >= layout->width)
        return 0;
    const struct stack_node *node = layout->rows[depth][x];
    if (node == layout->selected)
        return '\n';
    if (node)
        select_frame(&ui->flame, node);
    return 0;
}

const struct view flame_view = {
    .title = "Flame graph",
    .build = build,
    .footer = footer,
    .footer_lines = FOOTER_LINES,
    .input = flame_input,
    .click = flame_click,
    .keys = "Enter Zoom|f List|m States|i Idle|/ Filter",
};
