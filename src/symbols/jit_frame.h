/* Decides where the return address of an x86-64 frame is, if its code has no call frame
 * information. %rbp cannot simply be followed: in code that has not set it, it belongs to an outer
 * frame, and the callers in between would be left out. */
#pragma once

#include "jit_code.h"

enum frame_layout {
    LAYOUT_UNKNOWN,
    LAYOUT_FRAME_POINTER, /* %rbp points to the caller's, and the return address follows */
    /* These two rest on one word of the stack, which could be left from an earlier call. */
    LAYOUT_NO_FRAME,  /* the return address is on top of the stack */
    LAYOUT_PUSHED_FP, /* it lies under the caller's %rbp */
};

struct jit_frame {
    uint64_t sp, fp;  /* `fp` is 0 if it is not known */
    bool interrupted; /* it is not in a call, so its frame may be half made */
    struct jit_address code;
};

enum frame_layout jit_frame_layout(struct jit_process *process, const struct snapshot *snapshot,
                                   const struct jit_frame *frame);
