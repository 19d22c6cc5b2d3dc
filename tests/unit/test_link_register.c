/* Unwinds made-up aarch64 stacks, on any machine. The code and its call frame information are
 * assembled into this program as numbers, and never run. */
#include "unit.h"

#include "collect/worker.h"
#include "threadtop/symbols/aarch64_code.h"
#include "threadtop/symbols/unwind.h"

#include <unistd.h>

/* clang-format off */
__asm__(
    ".macro begin name\n"
    "  .type \\name, %function\n"
    "  \\name: .cfi_startproc simple\n"
    "  .cfi_def_cfa 31, 0; .cfi_same_value 29; .cfi_same_value 30\n"
    ".endm\n"
    ".macro finish name\n"
    "  .long 0xd65f03c0; .cfi_endproc; .size \\name, . - \\name\n"
    ".endm\n"
    /* As GCC makes a frame: stp x29, x30, [sp, -size]! */
    ".macro record_below size\n"
    "  .long 0xa9807bfd | ((-\\size / 8) & 0x7f) << 15\n"
    "  .cfi_def_cfa 31, \\size; .cfi_offset 29, -\\size; .cfi_offset 30, 8 - \\size\n"
    ".endm\n"
    /* As clang does: sub sp, sp, size; stp x29, x30, [sp, size - 16]; add x29, sp, size - 16 */
    ".macro record_above size\n"
    "  .long 0xd10003ff | \\size << 10, 0xa9007bfd | (\\size / 8 - 2) << 15\n"
    "  .long 0x910003fd | (\\size - 16) << 10\n"
    "  .cfi_def_cfa 29, 16; .cfi_offset 29, -16; .cfi_offset 30, -8\n"
    ".endm\n"
    ".macro do_b target; .long 0x14000000 | (((\\target - .) / 4) & 0x3ffffff)\n.endm\n"
    ".macro do_bl target, after\n"
    "  .long 0x94000000 | (((\\target - .) / 4) & 0x3ffffff); \\after:\n"
    ".endm\n"
    ".macro do_blr after; .long 0xd63f0000; \\after:\n.endm\n"
    ".macro leaf name; begin \\name; .long 0xd4000001; in_\\name: finish \\name\n.endm\n"

    /* The padding keeps out of reach what this program's own code would mean as short branches. */
    ".pushsection .text; .balign 8; .skip 1 << 20\n"
    "leaf private_leaf\n"
    "leaf shared_leaf\n"
    "leaf twice_leaf\n"
    "begin jumper; do_b shared_leaf; finish jumper\n"
    "begin low; record_below 32; do_bl private_leaf, in_low; finish low\n"
    "begin high; record_above 64; do_bl shared_leaf, in_high; finish high\n"
    "begin small; record_above 32; do_bl shared_leaf, in_small; finish small\n"
    "begin to_small; record_above 32; do_bl small, in_to_small; finish to_small\n"
    "begin tail; record_below 16; do_bl jumper, in_tail; finish tail\n"
    "begin twice; record_below 16; do_bl twice_leaf, first; do_bl twice_leaf, second; finish twice\n"
    "begin pointer; record_below 16; do_blr in_pointer; finish pointer\n"
    "begin resized; record_above 64; .long 0xcb2063ff\n" /* sub sp, sp, x0 */
    "  do_bl shared_leaf, in_resized; finish resized\n"
    "begin outermost; .cfi_undefined 30\n"
    "  do_bl low, after_low; do_bl high, after_high; do_bl small, after_small\n"
    "  do_bl to_small, after_to_small; do_bl tail, after_tail; do_bl twice, after_twice\n"
    "  do_bl pointer, after_pointer; do_bl resized, after_resized; do_blr after_unknown\n"
    "finish outermost\n"
    ".skip 1 << 20; .popsection\n"
    ".pushsection .data; .balign 8; .quad shared_leaf, low, high; .popsection\n");
/* clang-format on */

#define LABEL(name) extern const char name[] __attribute__((visibility("hidden")))
LABEL(in_private_leaf);
LABEL(in_shared_leaf);
LABEL(in_twice_leaf);
LABEL(in_high);
LABEL(in_to_small);
LABEL(after_low);
LABEL(after_high);
LABEL(after_to_small);
LABEL(after_tail);
LABEL(after_twice);
LABEL(after_pointer);
LABEL(after_resized);
LABEL(after_unknown);

enum { SP = 0x10000, WORDS = 16, WORD = 8 };

#define AT(label) ((uint64_t)(uintptr_t)(label))
#define STACK(...) ((const uint64_t[WORDS]){__VA_ARGS__})

static void assert_unwinds(struct snapshot snapshot, const char *expected, bool expects_more)
{
    elf_version(EV_CURRENT);
    struct shared_stacks stacks;
    shared_stacks_init(&stacks);
    struct unwinder unwinder = {.stacks = &stacks};
    target_list targets = {0};
    struct target *target = target_for(&targets, getpid(), gettid(), 0, true);
    target_refresh(target);

    bool ran_out = false;
    const struct stack *stack = unwind(&unwinder, target, &snapshot, &ran_out);
    assert_non_null(stack);
    struct arena arena = {0};
    const char *names = frame_name(stack->frames[0], &arena);
    for (size_t i = 1; i < stack->depth; i++)
        names = arena_printf(&arena, "%s %s", names, frame_name(stack->frames[i], &arena));
    assert_string_equal(arena_printf(&arena, "%s%s", names, stack->cut ? " ..." : ""), expected);
    if (expects_more)
        assert_true(ran_out);

    arena_free(&arena);
    target_free_all(&targets);
    unwinder_free(&unwinder);
    shared_stacks_free(&stacks);
    file_helper_stop();
}

static struct snapshot blocked_in(const char *pc, const uint64_t *words)
{
    return (struct snapshot){.abi = ABI_AARCH64,
                             .pc = AT(pc),
                             .sp = SP,
                             .bytes = (const uint8_t *)words,
                             .size = (size_t)WORDS * WORD};
}

static void assert_stack(const char *pc, const uint64_t *words, const char *expected)
{
    assert_unwinds(blocked_in(pc, words), expected, false);
}

TEST(a_leafs_caller_is_found_wherever_its_frame_has_its_return_address)
{
    assert_stack(in_private_leaf, STACK([1] = AT(after_low)), "private_leaf low outermost");
    assert_stack(in_shared_leaf, STACK([7] = AT(after_high)), "shared_leaf high outermost");
}

TEST(a_leafs_caller_is_found_through_a_tail_call)
{
    assert_stack(in_shared_leaf, STACK([1] = AT(after_tail)), "shared_leaf tail outermost");
}

TEST(a_leafs_caller_may_have_signed_its_return_address)
{
    const uint64_t code = UINT64_C(0x5) << 52;
    assert_stack(in_private_leaf, STACK([1] = AT(after_low) | code), "private_leaf low outermost");
}

TEST(a_function_that_calls_the_leaf_twice_is_its_caller)
{
    assert_stack(in_twice_leaf, STACK([1] = AT(after_twice)), "twice_leaf twice outermost");
}

TEST(a_return_address_at_another_depth_names_no_caller)
{
    assert_stack(in_private_leaf, STACK([3] = AT(after_low)), "private_leaf ...");
}

TEST(a_function_that_does_not_call_the_leaf_is_not_its_caller)
{
    assert_stack(in_shared_leaf, STACK([1] = AT(after_low)), "shared_leaf ...");
    assert_stack(in_shared_leaf, STACK([1] = AT(after_pointer)), "shared_leaf ...");
}

TEST(only_a_leaf_with_no_other_way_in_proves_a_caller_that_was_called_by_pointer)
{
    assert_stack(in_private_leaf, STACK([1] = AT(after_unknown)), "private_leaf low outermost");
    assert_stack(in_shared_leaf, STACK([7] = AT(after_unknown)), "shared_leaf ...");
}

/* The frames of to_small and small together are as large as that of high. */
#define STALE_FRAMES [2] = SP + 6 * WORD, [3] = AT(in_to_small)

TEST(stale_frames_that_fit_as_well_as_the_caller_cut_the_stack)
{
    assert_stack(in_shared_leaf, STACK(STALE_FRAMES, [7] = AT(after_to_small)),
                 "shared_leaf small to_small outermost");
    assert_stack(in_shared_leaf, STACK(STALE_FRAMES, [7] = AT(after_high)), "shared_leaf ...");
    assert_stack(in_shared_leaf, STACK(STALE_FRAMES, [7] = AT(after_unknown)), "shared_leaf ...");
    assert_stack(in_shared_leaf, STACK(STALE_FRAMES, [7] = AT(after_resized)), "shared_leaf ...");
}

TEST(a_function_whose_address_is_not_taken_was_not_called_by_pointer)
{
    assert_stack(in_twice_leaf, STACK([1] = AT(after_unknown)), "twice_leaf ...");
}

TEST(stale_frames_that_lead_nowhere_are_passed_over)
{
    const uint64_t *words =
        STACK([2] = SP + 10 * WORD, [3] = AT(in_to_small), [7] = AT(after_high));
    assert_stack(in_shared_leaf, words, "shared_leaf high outermost");
}

TEST(a_copy_that_ends_before_the_evidence_asks_for_more)
{
    struct snapshot snapshot = blocked_in(in_shared_leaf, STACK(STALE_FRAMES));
    snapshot.size = (size_t)4 * WORD;
    assert_unwinds(snapshot, "shared_leaf ...", true);
}

TEST(a_sample_has_the_link_register)
{
    struct snapshot snapshot = blocked_in(in_shared_leaf, STACK([7] = AT(after_unknown)));
    snapshot.running = true;
    snapshot.lr = AT(in_high);
    snapshot.fp = SP + 6 * WORD;
    assert_unwinds(snapshot, "shared_leaf high outermost", false);
}

enum { START = 0x11000 };

#define CODE(...)                                                                                  \
    ((struct aarch64_code){.start = START,                                                         \
                           .bytes = (const uint8_t *)(const uint32_t[]){__VA_ARGS__},              \
                           .size = sizeof((const uint32_t[]){__VA_ARGS__})})

#define BTI_C 0xd503245f
#define STUB 0xd0000010, 0xf9400e11, 0x91006210, 0xd61f0220 /* through 2 pages on, plus 0x18 */
#define PUSH_X16_X30 0xa9bf7bf0

TEST(plt_stubs_are_told_from_the_plts_header)
{
    assert_int_equal(aarch64_plt_slot(CODE(STUB), START), START + 0x2018);
    assert_int_equal(aarch64_plt_slot(CODE(BTI_C, STUB), START), START + 0x2018);
    assert_true(aarch64_is_in_plt_stub(CODE(STUB, STUB), START + 28));
    assert_false(aarch64_is_in_plt_stub(CODE(STUB, BTI_C), START + 16));
    assert_false(aarch64_is_in_plt_stub(CODE(PUSH_X16_X30, STUB), START + 8));
    assert_true(aarch64_is_plt_header(CODE(BTI_C, PUSH_X16_X30, STUB)));
    assert_false(aarch64_is_plt_header(CODE(STUB)));
}

#define PUSH_RECORD 0xa9be7bfd /* stp x29, x30, [sp, -32]! */
#define SET_FP 0x910043fd      /* add x29, sp, 16 */
#define SUB_PAGE 0xd14007ff    /* sub sp, sp, 4096 */
#define SUB_48 0xd100c3ff
#define CALL 0x94000000

static int64_t offset_at_end(struct aarch64_code code)
{
    return aarch64_frame_pointer_offset(code, code.start + code.size - AARCH64_INSTRUCTION);
}

TEST(the_frame_pointer_is_derived_only_in_a_frame_of_fixed_size)
{
    assert_int_equal(offset_at_end(CODE(PUSH_RECORD, SET_FP, CALL)), 16);
    assert_int_equal(offset_at_end(CODE(PUSH_RECORD, SET_FP, SUB_PAGE, SUB_48, CALL)), 4160);
    assert_int_equal(offset_at_end(CODE(PUSH_RECORD, CALL)), -1);
    assert_int_equal(offset_at_end(CODE(PUSH_RECORD, SET_FP, CALL, SUB_48, CALL)), -1);
    /* mov sp, x8; and sp, x9, -64; sub x9, sp, 4096, before a loop that probes the stack */
    assert_int_equal(offset_at_end(CODE(PUSH_RECORD, SET_FP, 0x9100011f, CALL)), -1);
    assert_int_equal(offset_at_end(CODE(PUSH_RECORD, SET_FP, 0x927ae53f, CALL)), -1);
    assert_int_equal(offset_at_end(CODE(PUSH_RECORD, SET_FP, 0xd14007e9, SUB_PAGE, CALL)), -1);
}

#define POP_RECORD 0xa8c27bfd /* ldp x29, x30, [sp], 32 */
#define ADD_48 0x9100c3ff
#define RET 0xd65f03c0

static void assert_frame(struct aarch64_code code, size_t index, int64_t size, int64_t lr_slot)
{
    struct aarch64_frame frame;
    assert_true(aarch64_frame_ahead(code, START + index * AARCH64_INSTRUCTION, &frame));
    assert_int_equal(frame.size, size);
    assert_int_equal(frame.lr_slot, lr_slot);
}

TEST(a_frame_with_no_cfi_is_told_by_the_path_to_its_return)
{
    struct aarch64_code code = CODE(PUSH_RECORD, SUB_48, CALL, ADD_48, POP_RECORD, RET);
    assert_frame(code, 0, 0, IN_REGISTER);
    assert_frame(code, 1, 32, 8);
    assert_frame(code, 2, 80, 56);
    assert_frame(code, 4, 32, 8);
    assert_frame(code, 5, 0, IN_REGISTER);
    /* A loop with no way out; a call with no saved return address; mov sp, x29. */
    struct aarch64_frame frame;
    assert_false(aarch64_frame_ahead(CODE(0x14000000, RET), START, &frame));
    assert_false(aarch64_frame_ahead(CODE(CALL, RET), START, &frame));
    assert_false(aarch64_frame_ahead(CODE(0x910003bf, POP_RECORD, RET), START, &frame));
}
