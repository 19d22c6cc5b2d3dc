#include "unit.h"

#include "threadtop/os/proc_parse.h"

TEST(stat_is_parsed_from_the_last_parenthesis)
{
    struct task_stat stat;
    assert_true(parse_stat("7 (a) R 1 (b\n) D 1 7 7 0 -1 4194368 1 0 0 0 11 22 0 0 20 0 3 0 555 "
                           "4096 9 18446744073709551615 1 1 140737 0 0 0 0 0 0 1 0 0 -1 3 0 0 0\n",
                           &stat));
    assert_string_equal(stat.name, "a) R 1 (b\n");
    assert_int_equal(stat.letter, 'D');
    assert_int_equal(stat.system_ticks, 22);
    assert_int_equal(stat.started, 555);
    assert_int_equal(stat.cpu, 3);
    assert_false(parse_stat("7 (a) S 1 2 3", &stat));
    assert_false(parse_stat("", &stat));
}

TEST(syscall_has_three_forms)
{
    struct call call;
    assert_true(parse_syscall("running\n", &call));
    assert_int_equal(call.status, CALL_UNREAD);
    assert_true(parse_syscall("-1 0x10 0x20\n", &call));
    assert_int_equal(call.status, CALL_OUTSIDE);
    assert_true(parse_syscall("202 0xa 0x80 0x2 0x0 0x0 0x0 0x30 0x40\n", &call));
    assert_int_equal(call.number, 202);
    assert_int_equal(call.args[1], 0x80);
    assert_int_equal(call.sp, 0x30);
    assert_int_equal(call.pc, 0x40);
    assert_false(parse_syscall("202 0xa\n", &call));
}

TEST(wchan_loses_its_decorations)
{
    assert_string_equal(parse_wchan((char[]){"poll_schedule_timeout.constprop.0"}),
                        "poll_schedule_timeout");
    assert_string_equal(parse_wchan((char[]){"__ia32_sys_pause"}), "pause");
    assert_null(parse_wchan((char[]){"0"}));
}

TEST(a_kernel_stack_begins_with_the_wait_channel)
{
    char stack[] = "[<0>] request_wait_answer+0x8c/0x110 [fuse]\n[<0>] fuse_getattr+0x1/0x2\n";
    assert_string_equal(parse_kernel_frame(stack), "request_wait_answer");
    assert_string_equal(parse_kernel_frame((char[]){""}), "");
    assert_null(parse_wchan(parse_kernel_frame((char[]){"[<0>] 0\n"})));
}

TEST(an_unknown_call_still_prints)
{
    struct play play;
    play_begin(&play, 1);
    play_block(&play, 0, 'S', 9999, NULL);
    play_sample(&play, 0);
    play_sample(&play, SECOND);
    struct summary *summary = play_summary(&play);
    assert_string_equal(summary->waits.at[0]->syscall, "syscall_9999");
    assert_near(summary->states[STATE_UNKNOWN], 1, 1e-6);
    summary_free(summary);
    play_end(&play);
}

static const struct {
    struct wait_evidence evidence;
    enum state state;
    enum wait_kind_id kind;
} classified_waits[] = {
    {{'S', "futex", NULL}, STATE_FUTEX, WAIT_FUTEX},
    {{'S', NULL, "futex_wait_queue_me"}, STATE_FUTEX, WAIT_FUTEX},
    {{'T', "futex", "do_signal_stop"}, STATE_STOPPED, WAIT_STOPPED},
    {{'D', "futex", "__futex_wait"}, STATE_STOPPED, WAIT_FROZEN},
    {{'D', "futex", "__futex_wait", .condition.freezer = FREEZER_THAWED},
     STATE_UNKNOWN,
     WAIT_UNINTERRUPTIBLE},
    {{'S', "futex", NULL, .condition.freezer = FREEZER_FROZEN}, STATE_STOPPED, WAIT_FROZEN},
    {{'D', "read", "unix_stream_read_generic"}, STATE_KERNEL, WAIT_SOCKET_LOCK},
    {{'D', "read", NULL, .detail.resource.kind = RESOURCE_SOCKET}, STATE_KERNEL, WAIT_SOCKET_LOCK},
    {{'I', NULL, "worker_thread", .condition.kernel_thread = true}, STATE_SLEEP, WAIT_KERNEL_WORK},
    {{'I', "futex", "do_exit"}, STATE_UNKNOWN, WAIT_UNINTERRUPTIBLE},
    {{'I', "futex", "do_exit", .condition.dumping_core = true}, STATE_STOPPED, WAIT_CORE_DUMP},
    {{LETTER_BRIEF, "pread64", NULL, .detail.resource.kind = RESOURCE_FILE},
     STATE_IO,
     WAIT_DISK_READ},
    {{LETTER_BRIEF, NULL, NULL}, STATE_UNKNOWN, WAIT_TOO_BRIEF},
    {{'D', "mprotect", NULL}, STATE_KERNEL, WAIT_MMAP_LOCK},
    {{'D', NULL, "vm_mmap_pgoff"}, STATE_KERNEL, WAIT_MMAP_LOCK},
    {{'D', FAULT_CALL, "lock_mm_and_find_vma"}, STATE_KERNEL, WAIT_MMAP_LOCK},
    {{'D', FAULT_CALL, "folio_wait_bit_common"}, STATE_IO, WAIT_PAGE_FAULT},
    {{'D', FAULT_CALL, "folio_wait_bit_common", .detail.resource.kind = RESOURCE_SWAP},
     STATE_IO,
     WAIT_SWAP},
    {{'D', FAULT_CALL, NULL}, STATE_UNKNOWN, WAIT_UNINTERRUPTIBLE},
    {{'D', NULL, "folio_wait_bit_common"}, STATE_IO, WAIT_PAGE_IO},
    {{'D', NULL, "d_alloc_parallel"}, STATE_IO, WAIT_FILE_SYSTEM},
    {{'D', "mkdir", "__jbd2_log_wait_for_space"}, STATE_IO, WAIT_JOURNAL},
    {{'D', "write", NULL}, STATE_IO, WAIT_FILE_SYSTEM},
    {{LETTER_BRIEF, FAULT_CALL, NULL}, STATE_UNKNOWN, WAIT_TOO_BRIEF},
    {{LETTER_BRIEF, FAULT_CALL, NULL, .detail.resource.kind = RESOURCE_FILE},
     STATE_IO,
     WAIT_PAGE_FAULT},
    {{'D', "pread64", "folio_wait_bit_common", .detail.resource.kind = RESOURCE_FILE},
     STATE_IO,
     WAIT_DISK_READ},
    {{'D', "pread64", "folio_wait_bit_common", .detail.resource.kind = RESOURCE_FUSE_FILE},
     STATE_IO,
     WAIT_FUSE_DAEMON},
    {{'D', FAULT_CALL, "folio_wait_bit_common", .detail.resource.kind = RESOURCE_NFS_FILE},
     STATE_IO,
     WAIT_NFS_SERVER},
    {{'D', "openat", "path_openat", .detail.resource.kind = RESOURCE_NFS_FILE},
     STATE_KERNEL,
     WAIT_INODE_LOCK},
    {{'D', "write", "ext4_buffered_write_iter"}, STATE_KERNEL, WAIT_INODE_LOCK},
    {{'D', "write", "balance_dirty_pages"}, STATE_IO, WAIT_DIRTY_THROTTLING},
    {{'D', "fsync", "jbd2_log_wait_commit"}, STATE_IO, WAIT_FSYNC},
    {{'D', "read", "rpc_wait_bit_killable"}, STATE_IO, WAIT_NFS_SERVER},
    {{'S', "read", "request_wait_answer"}, STATE_IO, WAIT_FUSE_DAEMON},
    {{'D', NULL, "reclaim_throttle"}, STATE_KERNEL, WAIT_MEMORY_RECLAIM},
    {{'D', "vfork", "kernel_clone"}, STATE_SLEEP, WAIT_VFORK_CHILD},
    {{'S', "restart_syscall", "do_sys_poll"}, STATE_SLEEP, WAIT_POLL},
    {{'S', NULL, "pipe_write"}, STATE_IO, WAIT_PIPE_WRITE},
    {{'D', NULL, NULL}, STATE_UNKNOWN, WAIT_UNINTERRUPTIBLE},
    {{'S', NULL, NULL}, STATE_UNKNOWN, WAIT_UNKNOWN},
};

TEST(waits_are_classified_by_call_or_by_channel)
{
    ARRAY_EACH (each, classified_waits) {
        assert_int_equal(unit_classify(&each->evidence)->id, each->kind);
        assert_int_equal(unit_classify(&each->evidence)->state, each->state);
    }
}
