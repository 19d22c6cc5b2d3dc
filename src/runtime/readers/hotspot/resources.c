#include "resources.h"

#include "owners.h"

#include <stdio.h>
#include <string.h>

#define CONCURRENT "java/util/concurrent/"
#define LOCKS CONCURRENT "locks/"

enum {
    WAIT_FRAMES = 8, /* a wait's own frames in the JDK are among this many */
    NAME_DIGITS = 4,
    NAME_SUFFIX_SIZE = sizeof "@" + NAME_DIGITS,
};

/* By the class of a parked thread's blocker, or a superclass. The first that fits is taken. */
static const struct blocker_row {
    const char *class;
    enum resource_kind kind;
} blockers[] = {
    {LOCKS "AbstractQueuedSynchronizer$ConditionObject", RESOURCE_CONDVAR},
    {LOCKS "AbstractQueuedLongSynchronizer$ConditionObject", RESOURCE_CONDVAR},
    {LOCKS "ReentrantLock$Sync", RESOURCE_OBJECT_LOCK},
    {LOCKS "ReentrantReadWriteLock$Sync", RESOURCE_OBJECT_RWLOCK},
    {LOCKS "StampedLock", RESOURCE_PLAIN_LOCK},
    {CONCURRENT "Semaphore$Sync", RESOURCE_SEMAPHORE},
    {CONCURRENT "CountDownLatch$Sync", RESOURCE_LATCH},
    {CONCURRENT "FutureTask", RESOURCE_FUTURE},
    {CONCURRENT "CompletableFuture$Signaller", RESOURCE_FUTURE},
    {CONCURRENT "ForkJoinTask", RESOURCE_FUTURE},
};

static bool is_under(const struct java_stack *stack, const char *package, const char *function)
{
    for (size_t i = 0; stack && i < stack->depth && i < WAIT_FRAMES; i++)
        if (strcmp(stack->frames[i]->function, function) == 0 &&
            strcmp(stack->frames[i]->module, package) == 0)
            return true;
    return false;
}

static void set_name(struct thread_reading *reading, const char *name, size_t len,
                     const char *ending)
{
    size_t room = NAME_SIZE - NAME_SUFFIX_SIZE - strlen(ending);
    snprintf(reading->resource_name, NAME_SIZE, "%.*s%s", (int)(len < room ? len : room), name,
             ending);
}

/* "ReentrantLock" for a ReentrantLock$NonfairSync. */
static void name_synchronizer(struct thread_reading *reading, const struct java_class *class)
{
    const char *inner = strrchr(class->name, '$');
    bool is_helper = inner && inner > class->name && strstr(inner, "Sync");
    set_name(reading, class->name, is_helper ? (size_t)(inner - class->name) : NAME_SIZE, "");
}

static void name_monitor(struct heap *heap, uint64_t object, struct thread_reading *reading)
{
    const struct java_class *class = object_class(heap, object), *mirrored = NULL;
    if (class_extends(class, "java/lang/Class"))
        mirrored = object_mirrored_class(heap, object);
    if (mirrored)
        set_name(reading, mirrored->name, NAME_SIZE, ".class");
    else if (class)
        set_name(reading, *class->full_name == '[' ? "array" : class->name, NAME_SIZE, "");
}

/* The upper half of the state counts the readers. */
static bool has_readers(struct heap *heap, uint64_t object, const struct java_class *class)
{
    uint64_t state = object_field_address(heap, object, FIELD_STATE);
    if (class_extends(class, LOCKS "AbstractQueuedLongSynchronizer"))
        return jvm_u32(heap->jvm, state + sizeof(uint32_t));
    return jvm_u16(heap->jvm, state + sizeof(uint16_t));
}

/* Only the first reader is recorded. If it is parked on this very lock, it is asking for the write
 * lock, which its own read lock keeps from it. */
static void describe_readers(struct threads *threads, uint64_t object,
                             struct thread_reading *reading)
{
    uint64_t first = object_field(threads->heap, object, FIELD_FIRST_READER);
    if (first && object_field(threads->heap, first, FIELD_PARK_BLOCKER) == object)
        reading->owner = thread_object_tid(threads, first);
    reading->read_locked = !reading->owner;
}

static enum resource_kind blocker_kind(const struct java_class *class)
{
    ARRAY_EACH (row, blockers)
        if (class_extends(class, row->class))
            return row->kind;
    return RESOURCE_NONE;
}

static enum resource_kind describe_blocker(struct threads *threads, uint64_t object,
                                           const struct java_stack *stack,
                                           struct thread_reading *reading)
{
    struct java_class *class = object_class(threads->heap, object);
    if (!class)
        return RESOURCE_NONE;
    enum resource_kind kind = blocker_kind(class);
    if (kind == RESOURCE_CONDVAR && is_under(stack, "java.util.concurrent", "CyclicBarrier.dowait"))
        return RESOURCE_BARRIER;
    /* A synchronizer of the program's own is a lock only if it records an owner. */
    if (kind == RESOURCE_NONE && class_extends(class, LOCKS "AbstractOwnableSynchronizer")) {
        class->seen_owned |= synchronizer_owner(threads, object, reading);
        kind = class->seen_owned ? RESOURCE_OBJECT_LOCK : RESOURCE_NONE;
    } else if (resource_kind_is(kind, RESOURCE_HAS_OWNER)) {
        bool owned = synchronizer_owner(threads, object, reading);
        if (kind == RESOURCE_OBJECT_RWLOCK && !owned && has_readers(threads->heap, object, class))
            describe_readers(threads, object, reading);
    }
    if (resource_kind_is(kind, RESOURCE_HAS_OWNER) || kind == RESOURCE_PLAIN_LOCK)
        name_synchronizer(reading, class);
    return kind;
}

static enum resource_kind describe_wait(struct threads *threads, const struct java_thread *thread,
                                        const struct call *call, uint64_t object,
                                        const struct java_stack *stack,
                                        struct thread_reading *reading)
{
    const struct java_class *class = object_class(threads->heap, object);
    if (class_extends(class, "java/lang/Thread") && is_under(stack, "java.lang", "Thread.join")) {
        reading->joined = thread_object_tid(threads, object);
        return RESOURCE_JOIN;
    }
    /* The JVM's lock for the initialisation of a class is an empty int[]. */
    if (!class_extends(class, "[I") || is_under(stack, "java.lang", "Object.wait"))
        return RESOURCE_CONDVAR;
    class = awaited_class(threads, thread, object, call->sp, &reading->owner);
    if (!class)
        return RESOURCE_CONDVAR;
    set_name(reading, class->name, NAME_SIZE, "");
    return RESOURCE_CLASS_INIT;
}

void describe_awaited(struct threads *threads, struct java_thread *thread, const struct call *call,
                      const struct awaited *awaited, const struct java_stack *stack,
                      struct thread_reading *reading)
{
    enum resource_kind kind = RESOURCE_NONE;
    if (awaited->kind == AWAIT_MONITOR) {
        kind = RESOURCE_MONITOR;
        name_monitor(threads->heap, awaited->object, reading);
        reading->owner = monitor_owner(threads, thread, awaited);
    } else if (awaited->kind == AWAIT_NOTIFICATION) {
        kind = describe_wait(threads, thread, call, awaited->object, stack, reading);
    } else if (awaited->kind == AWAIT_UNPARK) {
        kind = describe_blocker(threads, awaited->object, stack, reading);
    }
    /* A thread that has just got a monitor may stop for a safepoint before it clears its record of
     * the wait. Only with a read-write lock or a lock that is not reentrant can it block itself. */
    if (kind == RESOURCE_MONITOR && reading->owner == thread->tid)
        reading->owner = 0;
    reading->resource.kind = kind;
}

void identify_resource(struct thread_reading *reading, uint64_t id)
{
    reading->resource.address = id;
    reading->resource.on_heap = true;
    size_t len = strlen(reading->resource_name);
    if (len && reading->resource.kind != RESOURCE_CLASS_INIT)
        snprintf(reading->resource_name + len, NAME_SIZE - len, "@%0*x", NAME_DIGITS,
                 (unsigned)(uint16_t)id);
}
