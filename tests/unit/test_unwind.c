/* Unwinds copies of this program's own stack, whole and damaged. The damage relies on the x86-64
 * frame layout: a frame pointer addresses the caller's, and the return address follows. */
#include "unit.h"

#include "collect/worker.h"
#include "threadtop/symbols/unwind.h"

#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __x86_64__

/* Keeps a call a real one, with a frame of its own, at any level of optimisation. */
#define NOT_INLINED __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")

enum { COPY_SIZE = 512 << 10, WORD = 8 };

static struct {
    target_list targets;
    struct target *target;
    struct shared_stacks stacks;
    struct unwinder unwinder;
    uint8_t bytes[COPY_SIZE];
    struct snapshot snapshot;
    uint64_t middle_fp, outer_fp;
    bool ran_out;
} own;

static NOT_INLINED void inner_call(void)
{
    static ucontext_t context;
    getcontext(&context);
    const greg_t *registers = context.uc_mcontext.gregs;
    own.snapshot = (struct snapshot){.abi = ABI_X86_64,
                                     .pc = (uint64_t)registers[REG_RIP],
                                     .sp = (uint64_t)registers[REG_RSP],
                                     .fp = (uint64_t)registers[REG_RBP],
                                     .bytes = own.bytes};
    own.snapshot.size = target_read(own.target, own.snapshot.sp, own.bytes, sizeof own.bytes);
}

static NOT_INLINED void middle_call(void)
{
    own.middle_fp = (uintptr_t)__builtin_frame_address(0);
    inner_call();
    NO_TAIL_CALL();
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by `recursions` */
static NOT_INLINED void outer_call(int recursions)
{
    own.outer_fp = (uintptr_t)__builtin_frame_address(0);
    if (recursions)
        outer_call(recursions - 1);
    else
        middle_call();
    NO_TAIL_CALL();
}

static void capture(int recursions)
{
    elf_version(EV_CURRENT);
    shared_stacks_init(&own.stacks);
    own.unwinder = (struct unwinder){.stacks = &own.stacks};
    own.target = target_for(&own.targets, getpid(), gettid(), 0, true);
    target_refresh(own.target);
    outer_call(recursions);
}

static void release(void)
{
    target_free_all(&own.targets);
    unwinder_free(&own.unwinder);
    shared_stacks_free(&own.stacks);
    file_helper_stop();
}

static const struct stack *unwind_copy(void)
{
    return unwind(&own.unwinder, own.target, &own.snapshot, &own.ran_out);
}

static void overwrite(uint64_t address, uint64_t value)
{
    memcpy(own.bytes + (address - own.snapshot.sp), &value, sizeof value);
}

static void assert_known_frames(const struct stack *stack, size_t count)
{
    static const char *const functions[] = {"inner_call", "middle_call", "outer_call"};
    assert_non_null(stack);
    assert_in_range(stack->depth, count, MAX_STACK_DEPTH);
    for (size_t i = 0; i < count; i++)
        assert_string_equal(stack->frames[i]->function, functions[i]);
}

static void assert_cut_after(const struct stack *stack, size_t count)
{
    assert_known_frames(stack, count);
    assert_int_equal(stack->depth, count);
    assert_true(stack->cut);
}

TEST(call_frame_information_unwinds_a_stack_to_its_end)
{
    capture(0);
    const struct stack *stack = unwind_copy();
    assert_known_frames(stack, 3);
    assert_true(stack_has_function(stack, "main"));
    assert_false(stack->cut);
    assert_false(own.ran_out);
    assert_ptr_equal(unwind_copy(), stack);
    release();
}

TEST(a_short_copy_gives_a_cut_stack_and_asks_for_more)
{
    capture(0);
    own.snapshot.size = own.outer_fp - own.snapshot.sp;
    assert_cut_after(unwind_copy(), 3);
    assert_true(own.ran_out);
    release();
}

TEST(a_corrupt_return_address_ends_the_stack)
{
    capture(0);
    /* Not mapped; data; and code that follows no call. */
    const uint64_t addresses[] = {0x10, (uintptr_t)&own, (uintptr_t)outer_call + 1};
    ARRAY_EACH (address, addresses) {
        overwrite(own.middle_fp + WORD, *address);
        assert_cut_after(unwind_copy(), 2);
        assert_false(own.ran_out);
    }
    release();
}

TEST(a_loop_of_frame_pointers_ends_the_stack)
{
    capture(0);
    overwrite(own.middle_fp, own.middle_fp);
    assert_cut_after(unwind_copy(), 3);
    assert_false(own.ran_out);
    release();
}

TEST(a_stack_is_cut_at_the_maximum_depth)
{
    capture(2 * MAX_STACK_DEPTH);
    const struct stack *stack = unwind_copy();
    assert_known_frames(stack, 3);
    assert_int_equal(stack->depth, MAX_STACK_DEPTH);
    assert_true(stack->cut);
    release();
}

/* Assembly as glibc 2.17 has it. with_stub jumps to a stub, whose CFI gives the place that it jumps
 * back to as an expression of %rip. The others have no CFI, and stand for leaves that are
 * interrupted at their last instruction. */
__asm__(".pushsection .text\n"
        ".macro function name\n .type \\name, @function\n \\name:\n .endm\n"
        ".macro end name\n .size \\name, . - \\name\n .endm\n"

        "function with_stub\n .cfi_startproc\n"
        "push %rbx\n .cfi_def_cfa_offset 16\n"
        "jmp stub\n"
        "1: pop %rbx\n .cfi_def_cfa_offset 8\n"
        "ret\n .cfi_endproc\n end with_stub\n"

        /* DW_CFA_val_expression %rip: %rip + 0, less 111, plus 100. */
        "function stub\n .cfi_startproc\n .cfi_def_cfa_offset 128\n"
        ".cfi_escape 0x16, 16, 8, 0x80, 0, 0x09, 111, 0x1c, 0x09, 100, 0x22\n"
        "sub $128, %rsp\n call *%rdi\n"
        "add $128, %rsp\n jmp 1b\n .cfi_endproc\n end stub\n"

        "function bare_leaf\n xor %eax, %eax\n je 2f\n 2: decl 8(%rdi)\n"
        "bare_leaf_end: ret\n end bare_leaf\n"
        "function pushing_leaf\n push %rbx\n"
        "pushing_leaf_end: ud2\n end pushing_leaf\n"
        ".popsection");
void with_stub(void (*callee)(void));
extern const char bare_leaf_end[], pushing_leaf_end[];

TEST(a_stub_that_jumps_back_is_unwound_to_its_function)
{
    capture(0);
    with_stub(inner_call);
    const struct stack *stack = unwind_copy();
    assert_false(stack->cut);
    assert_string_equal(stack->frames[1]->function, "stub");
    assert_string_equal(stack->frames[2]->function, "with_stub");
    release();
}

/* Makes the copy that of a thread at `pc`, with middle_call's return address on top of its stack.
 */
static const struct stack *unwind_from_leaf(const char *pc)
{
    capture(0);
    size_t skipped = own.middle_fp + WORD - own.snapshot.sp;
    own.snapshot.pc = (uintptr_t)pc + 1;
    own.snapshot.sp += skipped;
    own.snapshot.fp = own.outer_fp;
    own.snapshot.bytes += skipped;
    own.snapshot.size -= skipped;
    return unwind_copy();
}

TEST(a_leaf_without_cfi_is_unwound_only_if_it_has_pushed_nothing)
{
    const struct stack *stack = unwind_from_leaf(bare_leaf_end);
    assert_false(stack->cut);
    assert_string_equal(stack->frames[1]->function, "outer_call");
    release();

    stack = unwind_from_leaf(pushing_leaf_end);
    assert_true(stack->cut);
    assert_int_equal(stack->depth, 1);
    release();
}

#endif
