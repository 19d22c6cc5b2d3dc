#include "owners.h"

enum {
    /* Values of ObjectMonitor::_owner. An anonymous owner has the object in its lock stack. */
    ANONYMOUS_OWNER = 1,
    DEFLATING = 2,
    MAX_LOCK_STACK = 8,

    MAX_NATIVE_STACK = 4096, /* bytes between a wait for a class and the Java frame that needs it */
    MAX_MIRROR_FIELDS = 256, /* bytes of a java.lang.Class before the static fields */
};

/* A search of all threads is not repeated sooner if it has found nobody. */
#define SEARCH_BACKOFF SECOND

/* How a monitor refers to its owner. Only one of these is set. */
struct ownership {
    uint64_t pointer; /* to the JavaThread, or into its stack */
    uint64_t id;
    uint64_t object; /* as heap_position() gives it */
};

static struct ownership read_ownership(struct heap *heap, const struct awaited *awaited)
{
    struct jvm *jvm = heap->jvm;
    uint64_t owner = jvm_word(jvm, awaited->monitor + jvm->vm.monitor_owner);
    if (owner > DEFLATING)
        return jvm->vm.version >= 25 ? (struct ownership){.id = owner}
                                     : (struct ownership){.pointer = owner};
    if (owner != ANONYMOUS_OWNER || jvm->vm.version < 21)
        return (struct ownership){0};
    uint64_t locker = 0;
    if (jvm->vm.version >= 25)
        locker = jvm_word(jvm, awaited->monitor + jvm->vm.monitor_stack_locker);
    return locker ? (struct ownership){.pointer = locker}
                  : (struct ownership){.object = heap_position(heap, awaited->object)};
}

static bool lock_stack_has(struct heap *heap, const struct java_thread *thread, uint64_t object)
{
    struct jvm *jvm = heap->jvm;
    uint64_t stack = thread->address + jvm->vm.thread_lock_stack;
    uint64_t top = thread->address + jvm_u32(jvm, stack + jvm->vm.lock_stack_top);
    uint64_t at = stack + jvm->vm.lock_stack_base;
    for (int i = 0; i < MAX_LOCK_STACK && at < top; i++, at += WORD)
        if (heap_position(heap, heap_thread_root(heap, thread->address, at)) == object)
            return true;
    return false;
}

static bool owns(struct threads *threads, const struct java_thread *thread,
                 const struct ownership *ownership)
{
    struct jvm *jvm = threads->heap->jvm;
    bool found;
    if (ownership->id)
        found = jvm_word(jvm, thread->address + jvm->vm.thread_owner_id) == ownership->id;
    else if (ownership->object)
        found = lock_stack_has(threads->heap, thread, ownership->object);
    else
        found =
            ownership->pointer == thread->address ||
            (thread->stack_start <= ownership->pointer && ownership->pointer < thread->stack_end);
    return !jvm_recover(jvm) && found && thread_is_alive(threads, thread);
}

/* With `by_last_id`, it tries only the thread that had the id when it was last read. */
static pid_t search_owner(struct threads *threads, const struct ownership *ownership,
                          bool by_last_id)
{
    size_t cursor = 0;
    for (struct java_thread *thread; (thread = map_next(&threads->by_tid, &cursor));)
        if ((!by_last_id || thread->owner_id == ownership->id) && owns(threads, thread, ownership))
            return thread->tid;
    return 0;
}

pid_t monitor_owner(struct threads *threads, struct java_thread *waiter,
                    const struct awaited *awaited)
{
    struct jvm *jvm = threads->heap->jvm;
    struct ownership ownership = read_ownership(threads->heap, awaited);
    if (jvm_torn(jvm) || (!ownership.pointer && !ownership.id && !ownership.object))
        return 0;
    const struct java_thread *last = map_get(&threads->by_tid, (uint64_t)waiter->last_owner);
    if (last && owns(threads, last, &ownership))
        return last->tid;
    /* These searches read only the thread that they find. */
    pid_t owner = ownership.object ? 0 : search_owner(threads, &ownership, ownership.id != 0);
    if (!owner && jvm->now >= waiter->owner_search_due) {
        threads_add_new(threads);
        owner = search_owner(threads, &ownership, false);
        if (!owner)
            waiter->owner_search_due = jvm->now + SEARCH_BACKOFF;
    }
    waiter->last_owner = owner;
    return owner;
}

static bool is_virtual(struct heap *heap, uint64_t thread)
{
    return class_extends(object_class(heap, thread), "java/lang/VirtualThread");
}

pid_t thread_object_tid(struct threads *threads, uint64_t object)
{
    struct heap *heap = threads->heap;
    if (is_virtual(heap, object))
        object = object_field(heap, object, FIELD_CARRIER_THREAD);
    if (!object ||
        !jvm_check(heap->jvm, class_extends(object_class(heap, object), "java/lang/Thread")))
        return 0;
    uint64_t address = jvm_word(heap->jvm, object_field_address(heap, object, FIELD_EETOP));
    return address ? threads_tid_at(threads, address) : 0;
}

bool synchronizer_owner(struct threads *threads, uint64_t object, struct thread_reading *reading)
{
    struct heap *heap = threads->heap;
    uint64_t owner = object_field(heap, object, FIELD_OWNER_THREAD);
    if (!owner)
        return false;
    reading->owner = thread_object_tid(threads, owner);
    if (reading->owner || is_virtual(heap, owner) ||
        thread_object_status(heap, owner) != STATUS_TERMINATED)
        return true;
    /* It may have released the lock and ended since the first read. */
    block_cache_flush(&heap->jvm->cache);
    reading->owner_gone = object_field(heap, object, FIELD_OWNER_THREAD) == owner;
    return true;
}

/* The lock is in a field of the class's mirror that the JVM adds, and no table has its offset. */
static bool is_init_lock_of(struct heap *heap, uint64_t class, uint64_t lock)
{
    struct jvm *jvm = heap->jvm;
    uint64_t handle = class + jvm->vm.class_mirror;
    uint64_t mirror = heap_handle(heap, jvm->vm.version == 11 ? jvm_word(jvm, handle) : handle);
    uint64_t step = heap->narrow_oops ? sizeof(uint32_t) : WORD;
    for (uint64_t at = WORD; mirror && at < MAX_MIRROR_FIELDS; at += step) {
        uint64_t object = heap_reference(heap, mirror + at);
        if (!jvm_recover(jvm) && object == lock)
            return true;
    }
    return false;
}

/* Nothing leads from the lock to its class, but the JVM's frames of the waiter point to it. */
const struct java_class *awaited_class(struct threads *threads, const struct java_thread *waiter,
                                       uint64_t lock, uint64_t sp, pid_t *owner)
{
    struct heap *heap = threads->heap;
    struct jvm *jvm = heap->jvm;
    uint64_t words[MAX_NATIVE_STACK / WORD];
    size_t size = waiter->stack_end - sp < sizeof words ? waiter->stack_end - sp : sizeof words;
    if (jvm_torn(jvm) || !block_cache_read(&jvm->cache, sp, words, size))
        return NULL;
    for (size_t i = 0; i < size / WORD; i++) {
        uint64_t class = words[i];
        if (class % WORD || class <= UINT16_MAX ||
            (waiter->stack_start <= class && class < waiter->stack_end))
            continue;
        bool found = jvm_u8(jvm, class + jvm->vm.class_init_state) == jvm->vm.being_initialized &&
                     metadata_class(heap->metadata, class) && is_init_lock_of(heap, class, lock);
        if (jvm_recover(jvm) || !found)
            continue;
        *owner = threads_tid_at(threads, jvm_word(jvm, class + jvm->vm.class_init_thread));
        return metadata_class(heap->metadata, class);
    }
    return NULL;
}
