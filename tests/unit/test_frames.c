#include "unit.h"

#include <string.h>

enum { MAX_FRAMES = 8 };

/* Each of `names` is "module!function" or "module!", innermost first. */
static const struct stack *stack_of(struct stack_store *store, const char *const *names)
{
    const struct frame *frames[MAX_FRAMES];
    size_t depth = 0;
    for (; depth < MAX_FRAMES && names[depth]; depth++) {
        const char *function = strchr(names[depth], '!') + 1;
        char *module = strndup(names[depth], (size_t)(function - 1 - names[depth]));
        frames[depth] = stack_keep_frame(
            store, (struct frame){.module = module, .function = *function ? function : NULL});
        free(module);
    }
    return stack_keep(store, frames, depth, false);
}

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

TEST(once_is_told_from_other_futexes_with_or_without_debug_symbols)
{
    static const struct {
        const char *reason, *frames[MAX_FRAMES];
    } examples[] = {
        {"once", {"libc.so.6!__pthread_once_slow", "a!main"}},
        {"once", {"libc.so.6!", "a!main"}},
        {"once", {"libc.so.6!", "libc.so.6!pthread_once", "a!main"}},
        {"once", {"[vdso]!__kernel_vsyscall", "libc.so.6!", "a!main"}},
        {"futex", {"libc.so.6!syscall", "a!main"}},
        {"futex", {"libc.so.6!", "libc.so.6!", "a!main"}},
        {"futex", {"libc.so.6!"}},
        {"futex", {"libc.so.6!syscall", "a!initialize", "libc.so.6!__pthread_once_slow", "a!main"}},
    };
    struct stack_store store = {0};
    ARRAY_EACH (example, examples) {
        struct wait_detail detail = {{RESOURCE_FUTEX}, stack_of(&store, example->frames)};
        struct wait_evidence evidence = {'S', "futex", "futex_wait_queue", detail};
        assert_string_equal(unit_classify(&evidence)->label, example->reason);
    }
    stack_store_free(&store);
}
