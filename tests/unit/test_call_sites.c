/* What a stack says by itself. */
#include "analysis/function_words.h"
#include "unit.h"

#include <string.h>

TEST(the_words_of_a_name_hint_at_its_wait)
{
    static const struct {
        enum name_hint hint;
        const char *names;
    } examples[] = {
        {HINT_WORK,
         "take_job queue_pop BlockingQueue<Job>::pop dequeueRequest acquire_job get_task "
         "wait_for_work WorkQueue::acquire chan_recv process_queue wait_for_shutdown "
         "TaskQueue::get worker_idle <Inbox>::next_message"},
        {HINT_LOOP, "worker worker_main send_loop writer_thread ThreadPool::run"},
        {HINT_PERIODIC, "push_metrics heartbeat Timer::tick stats_thread"},
        {HINT_QUEUE, "Queue::push submit_job enqueue ring_write Channel<Item>::send wait_not_full "
                     "log_buffer_append BoundedBuffer::put"},
        {HINT_RESOURCE, "ConnectionPool::acquire pool_get DBPool::getConnection borrow_session "
                        "take_token wait_for_slot checkout gate_enter claim_spool"},
        {HINT_DELAY, "retry_with_backoff send_with_retries reconnect RateLimiter::wait"},
        {HINT_TASK, "handle_request exec_query render_page recv_reply"},
        {HINT_NONE, "get_connection send_reply write_batch spool_block f producer pool_wait"},
    };
    ARRAY_EACH (example, examples) {
        char *names = strdup(example->names), *rest = NULL;
        for (char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
            struct function_words words = function_words_read(name);
            if (words.hint != example->hint || words.wrapper)
                fail_msg("%s has hint %d, not %d", name, words.hint, example->hint);
        }
        free(names);
    }
}

/* Innermost first. A name that begins with "+" is an offset in a stripped program. */
static const struct stack *stack_of(struct stack_store *store, const char *functions)
{
    const struct frame *frames[16];
    size_t depth = 0;
    char *names = strdup(functions), *rest = NULL;
    for (char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
        frames[depth++] =
            stack_keep_frame(store, (struct frame){.function = *name == '+' ? NULL : name,
                                                   .offset = strtoull(name, NULL, 10),
                                                   .module = "app"});
    free(names);
    return stack_keep(store, frames, depth, false);
}

TEST(a_site_is_past_the_programs_own_wrappers)
{
    static const struct {
        const char *stack, *function;
        enum name_hint hint;
    } examples[] = {
        {"pthread_cond_wait my_cond_wait Semaphore::acquire Queue::pop serve", "Queue::pop",
         HINT_WORK},
        {"sem_wait operator() {lambda()#1}::_FUN scan", "scan", HINT_NONE},
        {"pthread_cond_wait spool_block acquire_job reserve", "spool_block", HINT_WORK},
        {"pthread_cond_wait wait_ready handle_request", "wait_ready", HINT_NONE},
        {"pthread_cond_wait +16 +32 LockRow main", "LockRow", HINT_LOCK},
        {"pthread_cond_wait cond_wait", "cond_wait", HINT_NONE},
    };
    struct stack_store store = {0};
    ARRAY_EACH (example, examples) {
        struct call_site site = call_site_of(stack_of(&store, example->stack), NULL);
        assert_string_equal(call_site_function(&site), example->function);
        assert_int_equal(site.hint, example->hint);
    }
    stack_store_free(&store);
}

TEST(stripped_sites_behind_one_wrapper_differ_by_their_callers)
{
    struct stack_store store = {0};
    struct call_site a = call_site_of(stack_of(&store, "pthread_cond_wait +16 +32"), NULL);
    struct call_site b = call_site_of(stack_of(&store, "pthread_cond_wait +16 +48"), NULL);
    assert_ptr_equal(a.frame, b.frame);
    assert_int_not_equal(a.key, b.key);
    stack_store_free(&store);
}

TEST(a_function_that_starts_every_thread_relates_none)
{
    struct stack_store store = {0};
    const struct stack *serving = stack_of(&store, "lock_row execute serve spawn start_thread");
    assert_false(stacks_share_own_code(serving, stack_of(&store, "purge spawn start_thread")));
    assert_true(stacks_share_own_code(serving, stack_of(&store, "read serve spawn start_thread")));
    stack_store_free(&store);
}

TEST(any_bytes_can_be_read_as_a_name)
{
    uint64_t seed = 1;
    static const char alphabet[] = "<>(){}::__aZQpush\xff";
    for (int round = 0; round < 2000; round++) {
        size_t len = unit_random(&seed, 40);
        char *name = calloc(len + 1, 1);
        for (size_t i = 0; i < len; i++)
            name[i] = alphabet[unit_random(&seed, sizeof alphabet - 1)];
        struct function_words words = function_words_read(name);
        assert_true(!words.wrapper || words.hint == HINT_NONE);
        free(name);
    }
}
