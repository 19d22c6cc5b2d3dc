#include "read_thread.h"

#include "reader.h"
#include "resources.h"
#include "threadtop/runtime/rules.h"
#include "threadtop/symbols/shared_stacks.h"

#include <string.h>

#define NAME_PERIOD SECOND /* a program may rename a thread at any time */

/* The number of native frames inside the generated code; all of them if there is none. */
static size_t native_depth(const struct stack *native)
{
    size_t depth = 0;
    while (native && depth < native->depth &&
           strcmp(native->frames[depth]->module, JIT_MODULE) != 0)
        depth++;
    return depth;
}

static const struct stack *merge(const struct language_host *host, const struct stack *native,
                                 const struct java_stack *java)
{
    const struct frame *frames[MAX_STACK_DEPTH];
    size_t depth = 0, taken = 0;
    for (size_t inner = native_depth(native); depth < inner && depth < MAX_STACK_DEPTH; depth++)
        frames[depth] = native->frames[depth];
    while (taken < java->depth && depth < MAX_STACK_DEPTH)
        frames[depth++] = java->frames[taken++];
    return shared_stacks_keep(host->stacks, frames, depth,
                              java->result == WALK_CUT || taken < java->depth);
}

/* A name that cannot be read now does not spoil the reading: the last one stands. */
static void read_name(struct hotspot_reader *reader, struct java_thread *thread,
                      struct thread_reading *reading)
{
    struct heap *heap = &reader->heap;
    if (reader->jvm.now >= thread->name_due && !jvm_torn(&reader->jvm)) {
        char name[sizeof thread->name] = "";
        block_cache_flush(&reader->jvm.cache);
        uint64_t object = heap_begin(heap) ? thread_object(&reader->threads, thread) : 0;
        if (object)
            object_string(heap, object_field(heap, object, FIELD_NAME), name, sizeof name);
        if (object && heap_end(heap)) {
            memcpy(thread->name, name, sizeof name);
            thread->name_due = reader->jvm.now + NAME_PERIOD;
        }
        jvm_recover(&reader->jvm);
    }
    memcpy(reading->name, thread->name, sizeof reading->name);
}

static bool is_parked(const struct java_stack *stack)
{
    return stack->depth && strcmp(stack->frames[0]->function, "Unsafe.park") == 0;
}

/* A hash of the program's innermost frame, and not of how it was compiled; 0 if there is none. */
static uint64_t site_of(const struct java_stack *stack)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (!stack_is_runtime(stack->frames[i]))
            return hash_text((uint64_t)stack->frames[i]->line, stack->frames[i]->function);
    return 0;
}

/* Returns false if it is torn. `stack` may be NULL. */
static bool read_resource(struct hotspot_reader *reader, struct java_thread *thread,
                          const struct call *call, const struct java_stack *stack,
                          struct thread_reading *reading)
{
    /* Other waits need nothing from the heap, and so can be read during a collection. */
    if (stack && !is_parked(stack) && !awaits_monitor(&reader->jvm, thread))
        return !jvm_torn(&reader->jvm);
    /* In version 11 the JavaThread itself points into the heap, so it is read again. */
    if (reader->jvm.vm.version == 11)
        block_cache_flush(&reader->jvm.cache);
    if (!heap_begin(&reader->heap))
        return false;
    struct awaited awaited = awaited_by(&reader->threads, thread);
    describe_awaited(&reader->threads, thread, call, &awaited, stack, reading);
    if (reading->resource.kind == RESOURCE_NONE)
        return heap_end(&reader->heap);
    uint64_t id = lock_ids_assign(&reader->lock_ids, thread, call, &awaited, site_of(stack));
    identify_resource(reading, id);
    return id != 0;
}

static enum reading_result read_blocked(struct hotspot_reader *reader,
                                        const struct thread_query *query,
                                        struct thread_reading *reading)
{
    struct jvm *jvm = &reader->jvm;
    struct java_thread *thread = threads_find(&reader->threads, query->tid);
    if (!thread)
        return READING_NATIVE;
    if (!query->snapshot)
        return read_resource(reader, thread, query->call, NULL, reading) ? READING_OK
                                                                         : READING_TORN;
    struct java_stack stack;
    /* A thread that blocks in generated code, on a page fault, has set no anchor. */
    if (code_cache_contains(&reader->code, query->snapshot->pc))
        walk_from_java(&reader->code, query->snapshot, &stack);
    else
        walk_from_anchor(&reader->code, thread->address + jvm->vm.thread_anchor, query->snapshot,
                         &stack);
    if (stack.result == WALK_FAILED ||
        (stack.depth && !read_resource(reader, thread, query->call, &stack, reading)))
        return READING_TORN;
    read_name(reader, thread, reading);
    if (!stack.depth)
        return READING_NATIVE;
    reading->stack = merge(jvm->host, query->native, &stack);
    return READING_OK;
}

static enum reading_result read_sample(struct hotspot_reader *reader,
                                       const struct thread_query *query,
                                       struct thread_reading *reading)
{
    const struct stack *native = query->native;
    struct java_stack stack = {.result = WALK_COMPLETE};
    if (code_cache_contains(&reader->code, query->snapshot->pc)) {
        walk_from_java(&reader->code, query->snapshot, &stack);
        native = NULL;
    } else if (native && native_depth(native) < native->depth) {
        walk_from_native(&reader->code, query->snapshot, native, &stack);
    }
    /* As in the middle of building a frame. The sample's CPU time must still be counted. */
    if (stack.result == WALK_FAILED)
        stack.depth = 0;
    struct java_thread *thread = map_get(&reader->threads.by_tid, (uint64_t)query->tid);
    if (thread ? reader->jvm.now >= thread->name_due : stack.depth > 0)
        thread = threads_find(&reader->threads, query->tid);
    if (thread)
        read_name(reader, thread, reading);
    if (!stack.depth)
        return READING_NATIVE;
    reading->stack = merge(reader->jvm.host, native, &stack);
    return READING_OK;
}

enum reading_result hotspot_read_thread(void *attached, const struct thread_query *query,
                                        struct thread_reading *reading)
{
    struct hotspot_reader *reader = attached;
    if (query->snapshot ? query->snapshot->abi != reader->jvm.abi : !query->call)
        return READING_NATIVE;
    hotspot_begin_reading(reader);
    enum reading_result result =
        query->call ? read_blocked(reader, query, reading) : read_sample(reader, query, reading);
    if (result == READING_TORN)
        *reading = (struct thread_reading){0};
    return result;
}
