#include "unit.h"

#include "named_stack.h"

/* The first four are from programs linked against glibc 2.43. */
TEST(the_site_of_a_wait_in_a_static_program_is_its_own_function)
{
    static const struct {
        const char *site, *frames[MAX_FRAMES];
    } examples[] = {
        {"serve",
         {"a!__syscall_cancel_arch", "a!__internal_syscall_cancel", "a!__syscall_cancel", "a!read",
          "a!serve"}},
        {"rest",
         {"a!__syscall_cancel_arch", "a!__internal_syscall_cancel", "a!clock_nanosleep",
          "a!nanosleep", "a!usleep", "a!rest"}},
        {"log_line",
         {"a!write", "a!_IO_file_write", "a!new_do_write", "a!__printf_buffer", "a!fprintf",
          "a!log_line"}},
        {"drop", {"a!__lll_lock_wait_private", "a!_int_free_chunk", "a!drop"}},
        /* glibc 2.17; and Debian 11's archive, which has its inlined functions. */
        {"grow", {"a!__lll_lock_wait_private", "a!_L_lock_19634", "a!realloc_hook_ini", "a!grow"}},
        {"step", {"a!futex_wait", "a!futex_wait_simple", "a!pthread_barrier_wait", "a!step"}},
        {"read_all", {"a!read", "a!read_all", "a!main"}},
        {"lock", {"a!flock", "a!lock", "a!main"}},
        {"__solver_MOD_step", {"a!read", "a!__solver_MOD_step", "a!main"}},
        {"__pyx_f_load", {"a!read", "a!__pyx_f_load", "a!main"}},
    };
    struct stack_store store = {0};
    ARRAY_EACH (example, examples)
        assert_string_equal(stack_site(stack_of(&store, example->frames))->function, example->site);
    stack_store_free(&store);
}

TEST(a_function_with_the_program_s_own_source_is_not_the_c_library_s)
{
    assert_false(
        stack_is_runtime(&(struct frame){.module = "a", .function = "send", .file = "/src/net.c"}));
}

static struct refinement refine(enum resource_kind resource, const struct stack *stack)
{
    struct wait_evidence evidence = {.detail = {.resource.kind = resource, .stack = stack}};
    return runtime_refine(&evidence, WAIT_FUTEX);
}

struct example {
    enum wait_kind_id kind;
    const char *frames[MAX_FRAMES];
    enum wait_kind_id without_stack; /* WAIT_FUTEX if it is not set */
};

static void check(enum resource_kind resource, const struct example *example)
{
    struct stack_store store = {0};
    struct wait_evidence evidence = {
        .detail = {.resource.kind = resource, .stack = stack_of(&store, example->frames)}};
    enum wait_kind_id start = example->without_stack ? example->without_stack : WAIT_FUTEX;
    assert_int_equal(runtime_refine(&evidence, start).kind, example->kind);
    stack_store_free(&store);
}

TEST(a_rule_refines_only_waits_in_the_state_of_its_kind)
{
    check(RESOURCE_NONE,
          &(struct example){WAIT_POSTGRESQL_LOCK, {"postgres!ProcSleep"}, WAIT_EPOLL});
    check(RESOURCE_NONE, &(struct example){WAIT_FSYNC, {"postgres!ProcSleep"}, WAIT_FSYNC});
}

TEST(once_is_told_from_other_futexes_with_or_without_debug_symbols)
{
    static const struct example examples[] = {
        {WAIT_ONCE, {"libc.so.6!__pthread_once_slow", "a!main"}},
        {WAIT_ONCE, {"libc.so.6!", "a!main"}},
        {WAIT_ONCE, {"libc.so.6!", "libc.so.6!pthread_once", "a!main"}},
        {WAIT_ONCE, {"[vdso]!__kernel_vsyscall", "libc.so.6!", "a!main"}},
        {WAIT_FUTEX, {"libc.so.6!syscall", "a!main"}},
        {WAIT_FUTEX, {"libc.so.6!", "libc.so.6!", "a!main"}},
        {WAIT_FUTEX, {"libc.so.6!"}},
        {WAIT_FUTEX,
         {"libc.so.6!syscall", "a!initialize", "libc.so.6!__pthread_once_slow", "a!main"}},
    };
    ARRAY_EACH (example, examples)
        check(RESOURCE_FUTEX, example);
}

TEST(a_runtime_s_rule_wins_over_that_of_the_library_below_it)
{
    static const struct example examples[] = {
        {WAIT_CONDVAR, {"libc.so.6!pthread_cond_wait", "a!main"}},
        {WAIT_JAVA_PARK, {"libc.so.6!pthread_cond_wait", "libjvm.so!Parker::park"}},
        {WAIT_PYTHON_LOCK, {"libc.so.6!sem_wait", "python3!PyThread_acquire_lock_timed"}},
        {WAIT_POSTGRESQL_LWLOCK, {"libc.so.6!sem_wait", "postgres!LWLockAcquire"}},
        {WAIT_STATIC_INITIALIZER, {"libc.so.6!pthread_cond_wait", "a!__cxa_guard_acquire"}},
    };
    ARRAY_EACH (example, examples)
        check(RESOURCE_FUTEX, example);
}

TEST(few_rules_override_a_conclusive_layout)
{
    static const struct example examples[] = {
        {WAIT_MUTEX, {"libc.so.6!pthread_mutex_lock", "libjvm.so!Parker::park"}},
        {WAIT_GATE, {"libc.so.6!pthread_mutex_lock", "redis-server!IOThreadMain"}},
    };
    ARRAY_EACH (example, examples)
        check(RESOURCE_MUTEX, example);
}

TEST(a_refinement_names_the_rule_and_the_frame_that_decided)
{
    struct stack_store store = {0};
    const struct stack *stack = stack_of(
        &store, (const char *[]){"libc.so.6!pthread_cond_wait", "libjvm.so!Parker::park", NULL});
    struct refinement found = refine(RESOURCE_FUTEX, stack);
    assert_string_equal(found.runtime, "HotSpot");
    assert_string_equal(found.rule, "*!Parker::park");
    assert_ptr_equal(found.frame, stack->frames[1]);
    assert_false(found.by_layout);
    stack_store_free(&store);
}

TEST(a_refinement_says_whether_the_layout_decided)
{
    assert_true(refine(RESOURCE_BARRIER, NULL).by_layout);
    assert_null(refine(RESOURCE_BARRIER, NULL).runtime);
    assert_false(refine(RESOURCE_FUTEX, NULL).by_layout);
}

TEST(a_name_list_matches_whole_names_prefixes_and_parts)
{
    name_list list = NAMES("exact", "prefix*", "*part*");
    assert_true(name_is_listed(list, "exact"));
    assert_false(name_is_listed(list, "exactly"));
    assert_false(name_is_listed(list, "exac"));
    assert_true(name_is_listed(list, "prefix"));
    assert_true(name_is_listed(list, "prefixed"));
    assert_false(name_is_listed(list, "a_prefix"));
    assert_true(name_is_listed(list, "a_ppart"));
    assert_false(name_is_listed(list, "a_par"));
    assert_false(name_is_listed(list, ""));
}

TEST(a_signal_s_frame_is_no_site)
{
    assert_true(stack_is_runtime(&(struct frame){.module = "a", .function = SIGNAL_FRAME}));
}
