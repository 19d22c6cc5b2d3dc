#include "awaited.h"

bool awaits_monitor(struct jvm *jvm, const struct java_thread *thread)
{
    return jvm_word(jvm, thread->address + jvm->vm.thread_pending_monitor) ||
           jvm_word(jvm, thread->address + jvm->vm.thread_waiting_monitor);
}

static struct awaited on_monitor(struct heap *heap, enum await_kind kind, uint64_t monitor)
{
    uint64_t object = heap_handle(heap, monitor + heap->jvm->vm.monitor_object);
    return (struct awaited){.kind = kind, .object = object, .monitor = monitor};
}

struct awaited awaited_by(struct threads *threads, const struct java_thread *thread)
{
    struct heap *heap = threads->heap;
    struct jvm *jvm = heap->jvm;
    uint64_t monitor = jvm_word(jvm, thread->address + jvm->vm.thread_pending_monitor);
    if (monitor)
        return on_monitor(heap, AWAIT_MONITOR, monitor);
    uint64_t object = thread_object(threads, thread);
    if (!object)
        return (struct awaited){0};
    uint32_t status = thread_object_status(heap, object);
    monitor = jvm_word(jvm, thread->address + jvm->vm.thread_waiting_monitor);
    if (monitor)
        return on_monitor(heap,
                          status == STATUS_BLOCKED_ON_MONITOR ? AWAIT_MONITOR : AWAIT_NOTIFICATION,
                          monitor);
    if (!(status & STATUS_PARKED))
        return (struct awaited){0};
    object = object_field(heap, thread_current_object(threads, thread), FIELD_PARK_BLOCKER);
    return (struct awaited){.kind = object ? AWAIT_UNPARK : AWAIT_NOTHING, .object = object};
}
