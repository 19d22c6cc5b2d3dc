/* Places the frames of a flame graph in the cells of a terminal. */
#pragma once

#include "stack_tree.h"

struct flame_layout {
    const struct stack_node *selected;
    const struct stack_node *zoom; /* fills the width; it is `selected` or one of its callers */
    int width;
    size_t row_count;
    /* By depth, the frame in each column; NULL where there is none. */
    const struct stack_node **rows[MAX_TREE_DEPTH + 1];
};

/* Builds the tree, finds the selection in it and lays it out, all in the ui's scratch arena. */
const struct flame_layout *flame_lay_out(struct ui *ui, int width);
/* The column after the last one of the frame, or of the gap, that is at `x`. */
int flame_frame_end(const struct flame_layout *layout, size_t depth, int x);
/* NULL if `node` has no such child. */
const struct stack_node *flame_child(const struct stack_node *node, uint64_t key);
