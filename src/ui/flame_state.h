/* The selection and zoom of the flame graph. */
#pragma once

#include "threadtop/evidence/stack.h"

/* A stack's frames, its state, its wait and a mark such as "[cut off]". */
enum { MAX_TREE_DEPTH = MAX_STACK_DEPTH + 3 };

/* All zeros is the whole graph. Frames are known by their keys, since the tree is built anew for
 * each page. A frame that is not in the tree for a while is stood in for by its nearest caller. */
struct flame_state {
    /* The selected frame and its callers, by depth. Past `depth`, the frames selected before. */
    struct {
        uint64_t key;
        bool zoomed; /* the deepest such frame fills the width */
    } path[MAX_TREE_DEPTH + 1];
    size_t depth;
    size_t top;                        /* the depth of the first row on screen */
    const struct flame_layout *layout; /* of the last page, in the ui's scratch arena */
};
