#include "jit_frame.h"

#include <string.h>

enum { WORD = 8, MAX_FRAME_SIZE = 64 << 10 };

/* About the word at `at` on the stack. Past the end of the copy, the unwinder runs out by itself.
 */
static enum return_address check_word(struct jit_process *process, const struct snapshot *snapshot,
                                      uint64_t at)
{
    uint64_t offset = at - snapshot->sp, word = 0;
    if (snapshot->size < WORD || offset > snapshot->size - WORD)
        return RETURN_ADDRESS_NO;
    memcpy(&word, snapshot->bytes + offset, WORD);
    return jit_check_return_address(process, word);
}

static bool is_plausible_fp(const struct jit_frame *frame)
{
    return frame->fp >= frame->sp && frame->fp - frame->sp <= MAX_FRAME_SIZE &&
           frame->fp % WORD == 0;
}

/* If %rbp were an outer frame's, this one's return address would lie below it. */
static bool owns_frame_pointer(struct jit_process *process, const struct snapshot *snapshot,
                               const struct jit_frame *frame)
{
    if (!is_plausible_fp(frame))
        return false;
    for (uint64_t at = frame->sp; at < frame->fp; at += WORD)
        if (check_word(process, snapshot, at) != RETURN_ADDRESS_NO)
            return false;
    return true;
}

static enum frame_layout layout_if_interrupted(struct jit_process *process,
                                               const struct snapshot *snapshot,
                                               const struct jit_frame *frame)
{
    if (frame->code.prologue == PROLOGUE_HALFWAY)
        return LAYOUT_PUSHED_FP;
    if (frame->code.prologue == PROLOGUE_NOT_SEEN) {
        if (check_word(process, snapshot, frame->sp) == RETURN_ADDRESS_YES)
            return LAYOUT_NO_FRAME;
        /* Some of V8's builtins keep their return address in a register while they push. Its
         * baseline code, which is in the map, has a builtin make the frame. */
        if (!frame->code.frame)
            return LAYOUT_UNKNOWN;
    }
    return owns_frame_pointer(process, snapshot, frame) ? LAYOUT_FRAME_POINTER : LAYOUT_UNKNOWN;
}

enum frame_layout jit_frame_layout(struct jit_process *process, const struct snapshot *snapshot,
                                   const struct jit_frame *frame)
{
    if (snapshot->abi != ABI_X86_64)
        return LAYOUT_UNKNOWN;
    if (frame->interrupted)
        return layout_if_interrupted(process, snapshot, frame);
    bool has_frame = frame->code.prologue == PROLOGUE_PASSED
                         ? is_plausible_fp(frame)
                         : owns_frame_pointer(process, snapshot, frame);
    return has_frame ? LAYOUT_FRAME_POINTER : LAYOUT_UNKNOWN;
}
