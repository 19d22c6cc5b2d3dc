#include "threads.h"

enum {
    MAX_THREADS = 1 << 16,
    /* The JVM's list is in the order of arrival, so new threads end where known ones begin. One
     * known thread does not show that: it may have detached, and attached again. */
    KNOWN_IN_A_ROW = 3,
};

#define FULL_SCAN_PERIOD (30 * SECOND)
#define FULL_SCAN_RETRY SECOND

/* A place in the JVM's list of threads, which is read from the newest to the oldest. */
struct list_cursor {
    uint64_t next; /* in version 11, a JavaThread; later, the array */
    uint32_t left;
};

void threads_free(struct threads *threads)
{
    map_free_all(&threads->by_tid);
}

static struct list_cursor list_start(struct jvm *jvm)
{
    if (jvm->vm.version == 11)
        return (struct list_cursor){.next = jvm_word(jvm, jvm->vm.first_thread_at),
                                    .left = MAX_THREADS};
    uint64_t list = jvm_word(jvm, jvm->vm.thread_list_at);
    struct list_cursor cursor = {.next = jvm_word(jvm, list + jvm->vm.list_threads),
                                 .left = jvm_u32(jvm, list + jvm->vm.list_length)};
    jvm_check(jvm, cursor.left <= MAX_THREADS);
    return cursor;
}

/* 0 at the end. */
static uint64_t list_next(struct jvm *jvm, struct list_cursor *cursor)
{
    if (!cursor->left || !cursor->next || jvm_torn(jvm))
        return 0;
    cursor->left--;
    if (jvm->vm.version != 11)
        return jvm_word(jvm, cursor->next + (uint64_t)cursor->left * WORD);
    uint64_t thread = cursor->next;
    cursor->next = jvm_word(jvm, thread + jvm->vm.thread_next);
    return thread;
}

/* A thread may end at any time, so a failed read here only means that it has. */
pid_t threads_tid_at(struct threads *threads, uint64_t address)
{
    struct jvm *jvm = threads->heap->jvm;
    if (jvm_torn(jvm))
        return 0;
    /* The state after "not terminated" is "exiting", in which it still runs Java code. */
    uint32_t state = jvm_u32(jvm, address + jvm->vm.thread_terminated);
    pid_t tid = 0;
    if (state - jvm->vm.not_terminated <= 1) {
        uint64_t os_thread = jvm_word(jvm, address + jvm->vm.thread_os_thread);
        tid = (pid_t)jvm_u32(jvm, os_thread + jvm->vm.os_thread_id);
    }
    return jvm_recover(jvm) || tid < 0 ? 0 : tid;
}

bool thread_is_alive(struct threads *threads, const struct java_thread *thread)
{
    return threads_tid_at(threads, thread->address) == thread->tid;
}

/* Returns whether the thread was known. */
static bool note_thread(struct threads *threads, uint64_t address)
{
    struct jvm *jvm = threads->heap->jvm;
    pid_t tid = threads_tid_at(threads, address);
    struct java_thread *thread = map_get(&threads->by_tid, (uint64_t)tid);
    if (!tid || (!thread && threads->by_tid.len >= MAX_THREADS))
        return false;
    if (!thread) {
        thread = NEW(struct java_thread);
        map_put(&threads->by_tid, (uint64_t)tid, thread);
    }
    bool known = thread->address == address;
    if (!known)
        *thread = (struct java_thread){.tid = tid, .address = address};
    thread->scan = threads->scans;
    if (jvm->vm.version >= 25)
        thread->owner_id = jvm_word(jvm, address + jvm->vm.thread_owner_id);
    thread->stack_end = jvm_word(jvm, address + jvm->vm.thread_stack_base);
    thread->stack_start = thread->stack_end - jvm_word(jvm, address + jvm->vm.thread_stack_size);
    return known;
}

/* Returns false if the list could not be read. */
static bool scan(struct threads *threads, bool whole)
{
    struct jvm *jvm = threads->heap->jvm;
    struct list_cursor cursor = list_start(jvm);
    int known = 0;
    for (uint64_t address;
         (whole || known < KNOWN_IN_A_ROW) && (address = list_next(jvm, &cursor));)
        known = note_thread(threads, address) ? known + 1 : 0;
    return !jvm_recover(jvm);
}

void threads_add_new(struct threads *threads)
{
    struct jvm *jvm = threads->heap->jvm;
    if (!jvm_torn(jvm) && !scan(threads, false))
        threads->full_scan_due = 0;
}

void threads_prune(struct threads *threads)
{
    struct jvm *jvm = threads->heap->jvm;
    if (jvm->now < threads->full_scan_due)
        return;
    threads->scans++;
    bool complete = scan(threads, true);
    threads->full_scan_due = jvm->now + (complete ? FULL_SCAN_PERIOD : FULL_SCAN_RETRY);
    /* The list may have changed during the scan, so one that was missed may still be alive. */
    struct map live = {0};
    size_t cursor = 0;
    for (struct java_thread *thread; (thread = map_next(&threads->by_tid, &cursor));)
        if (thread->scan == threads->scans || thread_is_alive(threads, thread))
            map_put(&live, (uint64_t)thread->tid, thread);
        else
            free(thread);
    map_free(&threads->by_tid);
    threads->by_tid = live;
}

struct java_thread *threads_find(struct threads *threads, pid_t tid)
{
    struct java_thread *thread = map_get(&threads->by_tid, (uint64_t)tid);
    if (thread && thread_is_alive(threads, thread))
        return thread;
    threads_add_new(threads);
    thread = map_get(&threads->by_tid, (uint64_t)tid);
    return thread && thread_is_alive(threads, thread) ? thread : NULL;
}

uint64_t thread_object(struct threads *threads, const struct java_thread *thread)
{
    return heap_handle(threads->heap, thread->address + threads->heap->jvm->vm.thread_object);
}

uint64_t thread_current_object(struct threads *threads, const struct java_thread *thread)
{
    const struct vm_layout *vm = &threads->heap->jvm->vm;
    return vm->version >= 21 ? heap_handle(threads->heap, thread->address + vm->thread_mounted)
                             : thread_object(threads, thread);
}

uint32_t thread_object_status(struct heap *heap, uint64_t object)
{
    if (heap->jvm->vm.version >= 21)
        object = object_field(heap, object, FIELD_HOLDER);
    return jvm_u32(heap->jvm, object_field_address(heap, object, FIELD_THREAD_STATUS));
}
