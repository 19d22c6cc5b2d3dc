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

#endif
