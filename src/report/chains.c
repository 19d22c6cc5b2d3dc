/* Lays out the trees of chain_tree.h as lines, and draws them. */
#include "threadtop/report/chains.h"

#include "chain_text.h"
#include "sentence.h"
#include "threadtop/base/text.h"
#include "threadtop/report/format.h"

#include <limits.h>

enum {
    COUNT_WIDTH = 7,
    MARGIN = COUNT_WIDTH + 2,
    HANGING = 2,      /* the indent of wrapped text */
    INDENT_PART = 6,  /* steps move right only within this part of the width */
    DEEPEST_SIDE = 2, /* side branches of side branches beyond this are only counted */
};

/* How much of a tree is spelled out. */
struct detail {
    size_t steps; /* of one branch: half from its start, and half from its end */
    size_t sides; /* at one step */
};
static const struct detail details[] = {{4, 3}, {4, 1}, {2, 0}};

struct writer {
    const struct canvas *canvas;
    struct detail detail;
    chain_line_list *lines;
};

enum line_role { LINE_HEAD, LINE_ALSO, LINE_BLOCKER, LINE_MORE_SIDES, LINE_MORE_STEPS, LINE_END };

static const char *join(const struct writer *writer, const char *a, const char *b)
{
    return arena_printf(writer->canvas->scratch, "%s%s", a, b);
}

/* Adds a line as a child, after `indent`. Returns the indent of its own children. */
static const char *add_child(const struct writer *writer, const char *indent, bool last,
                             struct chain_line line)
{
    const struct page *page = writer->canvas->page;
    line.prefix =
        join(writer, indent, last ? (page->ascii ? "`- " : "└─ ") : (page->ascii ? "|- " : "├─ "));
    line.indent = join(writer, indent, last ? "   " : page->ascii ? "|  " : "│  ");
    VEC_PUSH(*writer->lines, line);
    bool too_far = text_width(line.indent, page->ascii) > page->width / INDENT_PART;
    return last && too_far ? indent : line.indent;
}

static double threads_of(const struct branch *branch)
{
    return branch->also ? waiters_besides_blockers(branch->head) : branch->mean_threads;
}

static struct chain_line head_line(const struct writer *writer, const struct branch *branch)
{
    const struct waiters *head = branch->head;
    return (struct chain_line){.key = hash_number(head->key, branch->also ? LINE_ALSO : LINE_HEAD),
                               .mean_threads =
                                   branch->also ? threads_of(branch) : head->mean_threads,
                               .prefix = "",
                               .indent = "",
                               .text = chain_text_of_head(branch, writer->canvas->scratch),
                               .style = style_of_wait(head->wait),
                               .wait = head->wait};
}

static struct chain_line blocker_line(const struct writer *writer, const struct waiters *waiters)
{
    const struct blocker *blocker = waiters->blocker;
    const struct canvas *canvas = writer->canvas;
    bool inferred = blocker->node && blocker->node->id.kind == NODE_INFERRED;
    return (struct chain_line){
        .key = hash_number(waiters->key, LINE_BLOCKER),
        .text = chain_text_of_blocker(canvas->summary, waiters, canvas->scratch),
        .style = blocker->wait ? style_of_state(blocker->wait->kind->state) : PLAIN,
        .thread = blocker->thread,
        /* A lock's detail lists the holders that take turns. */
        .wait = inferred && blocker->wait ? blocker->wait : waiters->wait};
}

static void add_steps(const struct writer *writer, const struct branch *branch, const char *indent,
                      int depth);

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_SIDE bounds it. */
static void add_sides(const struct writer *writer, const struct waiters *waiters,
                      const char *indent, bool last, int depth)
{
    const struct branch *side = waiters->sides;
    for (size_t i = 0; side && i < writer->detail.sides && depth < DEEPEST_SIDE; i++) {
        struct chain_line line = head_line(writer, side);
        line.text = join(writer, "also ", line.text);
        add_steps(writer, side, add_child(writer, indent, last && !side->next_side, line),
                  depth + 1);
        side = side->next_side;
    }
    if (!side)
        return;
    struct chain_line rest = {.key = hash_number(waiters->key, LINE_MORE_SIDES),
                              .wait = side->head->wait};
    double count = 0;
    for (; side; side = side->next_side) {
        rest.mean_threads += threads_of(side);
        count++;
    }
    rest.text = join(writer, "also ",
                     sentence_count(count, "more group", "lead here", writer->canvas->scratch));
    add_child(writer, indent, last, rest);
}

/* Adds one line for `count` steps. Returns the waiters after them. */
static const struct waiters *skip_steps(const struct writer *writer, const struct waiters *waiters,
                                        size_t count, const char **indent)
{
    struct chain_line line = {.key = hash_number(waiters->key, LINE_MORE_STEPS),
                              .wait = waiters->wait};
    bool guessed = false;
    for (size_t i = 0; i < count; i++, waiters = waiters->blocker->next) {
        const struct wait_node *node = waiters->blocker->node;
        guessed |= node && wait_node_is_guess(node);

        for (const struct branch *side = waiters->sides; side; side = side->next_side)
            line.mean_threads += threads_of(side);
    }
    line.text = arena_printf(writer->canvas->scratch, "and so on through %zu more steps%s", count,
                             guessed ? ", not all of them certain" : "");
    *indent = add_child(writer, *indent, true, line);
    return waiters;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_SIDE bounds it. */
static void add_steps(const struct writer *writer, const struct branch *branch, const char *indent,
                      int depth)
{
    const struct canvas *canvas = writer->canvas;
    const struct waiters *waiters = branch->head;
    size_t spelled = writer->detail.steps;
    size_t skipped = branch->steps > spelled + 1 ? branch->steps - spelled : 0;
    for (size_t step = 0; step < branch->steps - skipped; step++) {
        if (skipped && step == spelled / 2)
            waiters = skip_steps(writer, waiters, skipped, &indent);
        add_sides(writer, waiters, indent, false, depth);
        indent = add_child(writer, indent, true, blocker_line(writer, waiters));
        waiters = waiters->blocker->next;
    }
    const char *end = chain_text_of_end(canvas->summary, branch, canvas->scratch);
    if (branch->last)
        add_sides(writer, branch->last, indent, !end, depth);
    if (end)
        add_child(writer, indent, true,
                  (struct chain_line){.key = hash_number(branch->head->key, LINE_END),
                                      .text = end,
                                      .style = branch->deadlock ? HUE_RED | BOLD
                                               : branch->cycle  ? BOLD
                                                                : PLAIN,
                                      .wait = waiters->wait});
}

static void add_tree(const struct writer *writer, const struct branch *trunk)
{
    VEC_PUSH(*writer->lines, head_line(writer, trunk));
    add_steps(writer, trunk, "", 0);
}

size_t chains_list(const struct canvas *canvas, const struct chain_query *query, size_t max,
                   chain_line_list *lines)
{
    branch_list trunks = chain_trees(canvas->summary, query, canvas->scratch);
    size_t count = trunks.len;
    for (size_t i = 0; i < count && i < max; i++)
        add_tree(&(struct writer){canvas, details[0], lines}, trunks.at[i]);
    VEC_FREE(trunks);
    return count;
}

/* The text is wrapped on a page of its own, so that the tree's lines can go on beside it. */
static void put_line(struct page *page, const struct chain_line *line, int max_lines)
{
    struct page text = {0};
    int room = page->width - MARGIN - text_width(line->prefix, page->ascii) - HANGING;
    bool fits = text_width(line->text, page->ascii) <= room + HANGING;
    page_reset(&text, fits ? room + HANGING : room, page->ascii);
    page_wrap(&text, line->style, line->text, room > 0 ? max_lines : 1);
    for (size_t i = 0; i < text.line_ends.len; i++) {
        if (!i && line->mean_threads > 0)
            page_printf(page, PLAIN, "%*.1f", COUNT_WIDTH, line->mean_threads);
        page_pad(page, PLAIN, MARGIN);
        page_put(page, PLAIN, i ? line->indent : line->prefix);
        page_pad(page, PLAIN, page->column + (i ? HANGING : 0));
        page_copy(page, &text, i);
        page_newline(page);
    }
    page_free(&text);
}

void chain_line_put(struct page *page, const struct chain_line *line)
{
    put_line(page, line, INT_MAX);
}

static void draw_tree(const struct canvas *canvas, const struct branch *trunk, struct detail detail,
                      int lines_a_step, struct page *page)
{
    chain_line_list lines = {0};
    page_reset(page, canvas->page->width, canvas->page->ascii);
    add_tree(&(struct writer){canvas, detail, &lines}, trunk);
    VEC_EACH (line, lines)
        put_line(page, line, lines_a_step);
    VEC_FREE(lines);
}

/* Draws the tree in the most detail that fits. Returns false if none does. */
static bool fit_tree(const struct canvas *canvas, const struct branch *trunk, size_t lines,
                     struct page *page)
{
    ARRAY_EACH (detail, details) {
        draw_tree(canvas, trunk, *detail, INT_MAX, page);
        if (page->line_ends.len <= lines)
            return true;
    }
    return false;
}

/* If the tree is too tall even so, its root matters more than its middle. */
static void copy_tree(struct page *page, const struct page *tree, size_t lines)
{
    size_t count = tree->line_ends.len;
    for (size_t i = 0; i < count && i < lines; i++) {
        bool cut = count > lines && i == 1;
        if (cut)
            page_printf(page, PLAIN, "%*s...", MARGIN, "");
        else
            page_copy(page, tree, i && count > lines ? i + count - lines : i);
        page_newline(page);
    }
}

static size_t put_trees(const struct canvas *canvas, const branch_list *trunks, size_t max,
                        size_t lines)
{
    struct page tree = {0};
    size_t drawn = 0;
    for (; drawn < trunks->len && drawn < max && lines; drawn++) {
        if (!fit_tree(canvas, trunks->at[drawn], lines, &tree)) {
            if (drawn)
                break;
            draw_tree(canvas, trunks->at[0], details[ARRAY_LEN(details) - 1], 1, &tree);
        }
        copy_tree(canvas->page, &tree, lines);
        lines -= tree.line_ends.len < lines ? tree.line_ends.len : lines;
    }
    page_free(&tree);
    return trunks->len - drawn;
}

size_t chains_put(const struct canvas *canvas, const struct chain_query *query, size_t max,
                  size_t lines)
{
    branch_list trunks = chain_trees(canvas->summary, query, canvas->scratch);
    size_t left_out = put_trees(canvas, &trunks, max, lines);
    VEC_FREE(trunks);
    return left_out;
}

void chains_put_top(const struct canvas *canvas, size_t max, size_t lines)
{
    branch_list trunks =
        chain_trees(canvas->summary, &(struct chain_query){.skip_lone = true}, canvas->scratch);
    size_t frame = 2 + (trunks.len > 1); /* the blank line, the heading and the count of the rest */
    if (trunks.len && lines > frame) {
        page_newline(canvas->page);
        page_line(canvas->page, BOLD, CHAINS_HEADING);
        size_t left_out = put_trees(canvas, &trunks, max, lines - frame);
        if (left_out)
            page_line(canvas->page, PLAIN, "%*sand %s", MARGIN, "",
                      sentence_count((double)left_out, "more chain", NULL, canvas->scratch));
    }
    VEC_FREE(trunks);
}
