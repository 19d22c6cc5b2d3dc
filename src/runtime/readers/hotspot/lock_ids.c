#include "lock_ids.h"

enum {
    MAX_UNUSED = 1024, /* objects that nobody waits on are forgotten beyond this many */
    MAX_TRIED = 8,     /* objects with one site; each try is a read */
    /* The part of glibc's condition variable that ends with a futex word. It includes the count of
     * waits so far, whichever of the two futexes it is. */
    CONDVAR_BYTES = 48,
};

struct known_object {
    uint64_t id;
    uint64_t class;
    bool is_monitor; /* an object's monitor and its use as a blocker are different resources */
    uint64_t object, epoch; /* where it was last seen, and when */
    uint64_t site;          /* of the last wait for it */
    bool has_waiter;        /* for prune() */
};

/* One search for an object's id. Nothing is changed until the heap is known to have stood still. */
struct search {
    struct lock_ids *ids;
    struct heap *heap;
    struct known_object wanted;
    VEC(struct known_object) located; /* objects of its class, at their present addresses */
};

void lock_ids_free(struct lock_ids *ids)
{
    map_free_all(&ids->by_id);
}

/* All that the thread has allocated. A collection only moves it from the buffer to the total. */
static uint64_t allocated_bytes(struct jvm *jvm, const struct java_thread *thread)
{
    uint64_t buffer = thread->address + jvm->vm.thread_tlab;
    return jvm_word(jvm, thread->address + jvm->vm.thread_allocated) +
           jvm_word(jvm, buffer + jvm->vm.tlab_top) - jvm_word(jvm, buffer + jvm->vm.tlab_start);
}

/* A value that stays the same only for as long as the thread stays in one wait. A monitor is not
 * freed while it has waiters, and glibc's condition variable counts its waits. With musl the futex
 * is on the stack and counts nothing, but each wait for a lock allocates a node of its queue. */
static uint64_t wait_token(struct jvm *jvm, const struct java_thread *thread,
                           const struct awaited *awaited, uint64_t futex)
{
    if (awaited->monitor)
        return awaited->monitor;
    if (thread->stack_start <= futex && futex < thread->stack_end)
        return hash_number(futex, allocated_bytes(jvm, thread));
    char bytes[CONDVAR_BYTES];
    if (jvm_torn(jvm))
        return 0;
    block_cache_read(&jvm->cache, futex + sizeof(uint32_t) - sizeof bytes, bytes, sizeof bytes);
    return jvm_recover(jvm) ? 0 : hash_bytes(0, bytes, sizeof bytes);
}

static bool is_alike(const struct known_object *a, const struct known_object *b)
{
    return a && a->class == b->class && a->is_monitor == b->is_monitor;
}

static bool is_at_same_place(const struct search *search, const struct known_object *known)
{
    return heap_position(search->heap, known->object) ==
           heap_position(search->heap, search->wanted.object);
}

/* Shenandoah and ZGC move objects between pauses too. */
static bool may_have_moved(const struct search *search, const struct known_object *known)
{
    return known->epoch != search->heap->epoch || search->heap->collector != COLLECTOR_STOPPING;
}

static const struct known_object *located(const struct search *search, uint64_t id)
{
    VEC_EACH (known, search->located)
        if (known->id == id)
            return known;
    return NULL;
}

/* The present address of the object of the thread's last recorded wait; 0 if that wait is over. */
static uint64_t locate_through(const struct search *search, struct java_thread *thread)
{
    struct threads *threads = search->ids->threads;
    struct jvm *jvm = search->heap->jvm;
    if (!thread->wait_token)
        return 0;
    struct awaited awaited = {0};
    if (thread_is_alive(threads, thread))
        awaited = awaited_by(threads, thread);
    uint64_t token = awaited.object ? wait_token(jvm, thread, &awaited, thread->wait_futex) : 0;
    if (jvm_torn(jvm))
        return 0;
    if (token == thread->wait_token)
        return awaited.object;
    thread->wait_token = 0;
    return 0;
}

/* Locates the objects of the wanted class that have waiters, until it finds the wanted one. */
static struct known_object *find_by_waiters(struct search *search)
{
    struct lock_ids *ids = search->ids;
    size_t cursor = 0;
    for (struct java_thread *thread; (thread = map_next(&ids->threads->by_tid, &cursor));) {
        struct known_object *known = map_get(&ids->by_id, thread->lock_id);
        if (!thread->wait_token || !is_alike(known, &search->wanted) ||
            !may_have_moved(search, known) || located(search, known->id))
            continue;
        struct known_object moved = *known;
        moved.object = locate_through(search, thread);
        moved.epoch = search->heap->epoch;
        if (!moved.object)
            continue;
        VEC_PUSH(search->located, moved);
        if (is_at_same_place(search, &moved))
            return known;
    }
    return NULL;
}

/* With `current`, only among those that were seen since the last collection. */
static struct known_object *find_by_address(const struct search *search, bool current)
{
    size_t cursor = 0;
    for (struct known_object *known; (known = map_next(&search->ids->by_id, &cursor));)
        if (is_alike(known, &search->wanted) && is_at_same_place(search, known) &&
            (!current || known->epoch == search->heap->epoch) && !located(search, known->id))
            return known;
    return NULL;
}

/* Whether an object that has no waiter now has moved to an unknown address. */
static bool is_lost(const struct search *search, const struct known_object *known)
{
    if (!is_alike(known, &search->wanted) || !may_have_moved(search, known) ||
        located(search, known->id))
        return false;
    /* ZGC leaves no trace in an object that it has moved. */
    if (search->heap->collector == COLLECTOR_Z)
        return known->epoch != search->heap->epoch;
    return !heap_still_has(search->heap, known->object, known->class);
}

/* A busy lock has no waiter that outlasts a collection. So a lost object that was last waited for
 * in the same code is taken to be this one. No thread still waits under its id, so a mistake can
 * only join the histories of two locks. `last` is the thread's previous object. */
static struct known_object *find_by_site(const struct search *search, struct known_object *last)
{
    uint64_t site = search->wanted.site;
    if (last && (!site || last->site == site) && is_lost(search, last))
        return last;
    size_t cursor = 0, tried = 0;
    for (struct known_object *known;
         site && tried < MAX_TRIED && (known = map_next(&search->ids->by_id, &cursor));) {
        if (known->site != site)
            continue;
        if (is_lost(search, known))
            return known;
        tried++;
    }
    return NULL;
}

static struct known_object *find(struct search *search, const struct java_thread *thread,
                                 uint64_t token)
{
    struct known_object *last = map_get(&search->ids->by_id, thread->lock_id);
    struct known_object *known = find_by_address(search, true);
    if (!known && token && token == thread->wait_token && is_alike(last, &search->wanted) &&
        may_have_moved(search, last))
        known = last;
    if (!known)
        known = find_by_waiters(search);
    if (!known)
        known = find_by_address(search, false);
    return known ? known : find_by_site(search, last);
}

static void prune(struct lock_ids *ids)
{
    size_t cursor = 0;
    for (struct java_thread *thread; (thread = map_next(&ids->threads->by_tid, &cursor));) {
        struct known_object *known = map_get(&ids->by_id, thread->lock_id);
        if (known)
            known->has_waiter = true;
    }
    struct map kept = {0};
    cursor = 0;
    for (struct known_object *known; (known = map_next(&ids->by_id, &cursor));) {
        if (known->has_waiter) {
            known->has_waiter = false;
            map_put(&kept, known->id, known);
        } else {
            free(known);
        }
    }
    map_free(&ids->by_id);
    ids->by_id = kept;
}

static struct known_object *add(struct lock_ids *ids, uint64_t id)
{
    if (ids->by_id.len > ids->threads->by_tid.len + MAX_UNUSED)
        prune(ids);
    while (!id || map_get(&ids->by_id, id))
        id += WORD;
    struct known_object *known = NEW(struct known_object);
    known->id = id;
    map_put(&ids->by_id, id, known);
    return known;
}

static uint64_t record(const struct search *search, struct known_object *known)
{
    VEC_EACH (moved, search->located)
        *(struct known_object *)map_get(&search->ids->by_id, moved->id) = *moved;
    if (!known)
        known = add(search->ids, heap_position(search->heap, search->wanted.object));
    known->class = search->wanted.class;
    known->is_monitor = search->wanted.is_monitor;
    known->object = search->wanted.object;
    known->epoch = search->wanted.epoch;
    if (search->wanted.site)
        known->site = search->wanted.site;
    return known->id;
}

uint64_t lock_ids_assign(struct lock_ids *ids, struct java_thread *thread, const struct call *call,
                         const struct awaited *awaited, uint64_t site)
{
    struct heap *heap = ids->threads->heap;
    const struct java_class *class = object_class(heap, awaited->object);
    if (!class)
        return 0;
    struct search search = {.ids = ids,
                            .heap = heap,
                            .wanted = {.class = class->address,
                                       .is_monitor = awaited->monitor != 0,
                                       .object = awaited->object,
                                       .epoch = heap->epoch,
                                       .site = site}};
    uint64_t token = wait_token(heap->jvm, thread, awaited, call->args[0]), id = 0;
    struct known_object *known = find(&search, thread, token);
    if (heap_end(heap)) {
        id = record(&search, known);
        thread->lock_id = id;
        thread->wait_futex = call->args[0];
        thread->wait_token = token;
    }
    VEC_FREE(search.located);
    return id;
}
