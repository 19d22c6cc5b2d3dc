#include "unit.h"

#include "collect/cached_lookup.h"

static struct call call_on(enum abi abi, int number, uint64_t first, uint64_t second)
{
    return (struct call){
        .status = CALL_INSIDE, .abi = abi, .number = number, .args = {first, second}};
}

static const char *name_of(enum abi abi, int number, uint64_t first)
{
    struct call call = call_on(abi, number, first, 0);
    return call_name(&call);
}

TEST(calls_have_names_on_each_architecture)
{
    assert_string_equal(name_of(ABI_X86_64, 202, 0), "futex");
    assert_string_equal(name_of(ABI_I386, 240, 0), "futex");
    assert_string_equal(name_of(ABI_AARCH64, 98, 0), "futex");
    assert_string_equal(name_of(ABI_OTHER, 449, 0), "futex_waitv");
    assert_null(name_of(ABI_OTHER, 202, 0));
    assert_null(name_of(ABI_X86_64, 9999, 0));
    assert_null(name_of(ABI_X86_64, -2, 0));
}

TEST(multiplexed_calls_of_i386_are_named_by_their_first_argument)
{
    enum { SOCKETCALL = 102, IPC = 117, IPC_VERSION_1 = 1 << 16 };
    assert_string_equal(name_of(ABI_I386, SOCKETCALL, 10), "recv");
    assert_string_equal(name_of(ABI_I386, IPC, IPC_VERSION_1 | 12), "msgrcv");
    assert_null(name_of(ABI_I386, SOCKETCALL, 9999));
    assert_true(call_is_multiplexed(&(struct call){.abi = ABI_I386, .number = IPC}));
    assert_false(call_is_multiplexed(&(struct call){.abi = ABI_X86_64, .number = IPC}));
}

TEST(a_call_has_the_same_flags_by_name_as_by_number)
{
    static const enum abi abis[] = {ABI_X86_64, ABI_I386, ABI_AARCH64};
    ARRAY_EACH (abi, abis) {
        for (int number = 0; number < 600; number++) {
            struct call call = call_on(*abi, number, 0, 0);
            assert_int_equal(call_flags_by_name(call_name(&call)), call_flags(&call));
        }
    }
    assert_int_equal(call_flags_by_name("read"), SYSCALL_READS | SYSCALL_ON_FD);
    assert_int_equal(call_flags_by_name("epoll_ctl"), 0);
    assert_int_equal(call_flags_by_name(FAULT_CALL), 0);
}

TEST(the_call_decides_which_resource_is_looked_up)
{
    enum { POLL = 7, FCNTL = 72, RESTART_SYSCALL = 219, SPLICE = 275, FUTEX_WAITV = 449 };
    enum { STAT = 4, WAIT4 = 61, OPENAT = 257, CLONE3 = 435, FUTEX_REQUEUE = 456 };
    static const struct {
        enum job_kind kind;
        int number;
        uint64_t second_argument;
        const char *wchan;
    } cases[] = {
        {JOB_FUTEX, X86_FUTEX},
        {JOB_FUTEX, FUTEX_WAITV},
        {JOB_NONE, FUTEX_REQUEUE},
        {JOB_FUTEX, RESTART_SYSCALL, .wchan = "futex_wait_queue"},
        {JOB_NONE, RESTART_SYSCALL, .wchan = "do_sys_poll"},
        {JOB_POLL, POLL, 1},
        {JOB_NONE, POLL, 2},
        {JOB_FILE_LOCK, FCNTL},
        {JOB_DESCRIPTOR, X86_READ},
        {JOB_NONE, SPLICE},
        {JOB_PATH, STAT},
        {JOB_PATH, OPENAT},
        {JOB_CHILD, WAIT4},
        {JOB_CHILD, CLONE3},
    };
    ARRAY_EACH (each, cases) {
        struct thread_sample thread = {
            .call = call_on(ABI_X86_64, each->number, 0, each->second_argument),
            .letter = 'D',
            .wchan = each->wchan};
        assert_int_equal(cached_lookup_kind(&thread), each->kind);
    }
}

TEST(only_a_fault_that_may_wait_for_a_page_has_its_file_looked_up)
{
    struct thread_sample thread = {.letter = 'D', .call.status = CALL_OUTSIDE};
    thread.wchan = "folio_wait_bit_common";
    assert_int_equal(cached_lookup_kind(&thread), JOB_FAULT);
    thread.wchan = NULL;
    assert_int_equal(cached_lookup_kind(&thread), JOB_FAULT);
    thread.wchan = "lock_mm_and_find_vma";
    assert_int_equal(cached_lookup_kind(&thread), JOB_NONE);
    thread.wchan = "do_signal_stop";
    assert_int_equal(cached_lookup_kind(&thread), JOB_NONE);
}
