/* A function that needs an argument after a call saves it, mostly just above its return address.
 * That gives the address of the object, which is then checked against the runtime's own records. */
#include "wait_object.h"

#include "threadtop/base/text.h"

#include <limits.h>

enum {
    MAX_LIBRARY_FRAMES = 10, /* between gopark and the caller of a lock or a channel */
    MAX_FRAME_WORDS = 32,    /* of the function that waits */
    COND_SELF_POINTER = 48,  /* sync.Cond.checker */
};

#define MUTEX_LOCK "sync.(*Mutex).lockSlow internal/sync.(*Mutex).lockSlow"
#define RWMUTEX_LOCK "sync.(*RWMutex).Lock"

/* Where each type has its semaphore. The innermost frame that matches decides. */
static const struct semaphore_user {
    const char *functions;
    enum resource_kind kind;
    uint64_t offset;
} semaphore_users[] = {
    {MUTEX_LOCK, RESOURCE_PLAIN_LOCK, 4},
    {RWMUTEX_LOCK, RESOURCE_RWLOCK, 8},
    {"sync.(*RWMutex).RLock", RESOURCE_RWLOCK, 12},
    {"sync.(*WaitGroup).Wait", RESOURCE_LATCH, 8},
    {"internal/poll.(*fdMutex).rwlock", RESOURCE_PLAIN_LOCK, 0},
};

static bool has_frame(const struct go_walk *walk, const char *functions)
{
    for (size_t i = 0; i < walk->depth && i < MAX_LIBRARY_FRAMES; i++)
        if (text_listed(functions, walk->frames[i]->function))
            return true;
    return false;
}

static const struct semaphore_user *find_semaphore_user(const struct go_walk *walk)
{
    for (size_t i = 0; i < walk->depth && i < MAX_LIBRARY_FRAMES; i++)
        ARRAY_EACH (user, semaphore_users)
            if (text_listed(user->functions, walk->frames[i]->function))
                return user;
    return NULL;
}

/* A field of a sudog, if that is this goroutine's; else 0. */
static uint64_t sudog_field(const struct go_program *program, uint64_t sudog, const struct go_g *g,
                            size_t field)
{
    uint8_t buffer[GO_MAX_SMALL_STRUCT];
    struct go_bytes bytes = {.at = buffer, .size = program->layout.sudog.extent};
    if (!sudog || !memory_read_all(&program->host->memory, sudog, buffer, bytes.size) ||
        go_u64(bytes, program->layout.sudog.g) != g->address)
        return 0;
    return go_u64(bytes, field);
}

/* As far as its first argument. */
static size_t wait_frame_words(const struct go_walk *walk)
{
    uint64_t words = (walk->wait.arguments - walk->wait.sp) / GO_WORD + 1;
    return words < MAX_FRAME_WORDS ? words : MAX_FRAME_WORDS;
}

/* Whether the wait's frame points to a sudog that queues this goroutine on that semaphore. */
static bool is_queued_on(const struct go_walk *walk, const struct go_g *g, uint64_t semaphore)
{
    const struct go_program *program = walk->sites->program;
    for (size_t i = 0; i < wait_frame_words(walk); i++) {
        uint64_t sudog = go_walk_word(walk, walk->wait.sp + i * GO_WORD);
        if (sudog_field(program, sudog, g, program->layout.sudog.elem) == semaphore)
            return true;
    }
    return false;
}

static struct go_wait_object semaphore_object(const struct go_walk *walk, const struct go_g *g,
                                              bool *trusts_argument)
{
    const struct semaphore_user *user = find_semaphore_user(walk);
    struct go_wait_object object = {.kind = user ? user->kind : RESOURCE_SEMAPHORE};
    /* Writers queue on a Mutex at the start of the RWMutex. */
    if (object.kind == RESOURCE_PLAIN_LOCK && has_frame(walk, RWMUTEX_LOCK))
        object.kind = RESOURCE_RWLOCK;
    uint64_t semaphore = go_walk_word(walk, walk->wait.arguments);
    /* All these waits are in one function, so one check holds for all. */
    if (semaphore && !*trusts_argument)
        *trusts_argument = is_queued_on(walk, g, semaphore);
    if (semaphore && *trusts_argument)
        object.address = semaphore - (user ? user->offset : 0);
    return object;
}

/* Wait keeps its receiver anywhere in its frame. A Cond points to itself, to detect copies. A stale
 * word may lead to another one, and then neither is used. */
static struct go_wait_object cond_object(const struct go_walk *walk)
{
    struct go_wait_object object = {.kind = RESOURCE_CONDVAR};
    for (size_t i = 0; i < wait_frame_words(walk); i++) {
        uint64_t cond = go_walk_word(walk, walk->wait.sp + i * GO_WORD);
        uint64_t checker = cond + COND_SELF_POINTER;
        if (!cond || cond % GO_WORD || cond == object.address ||
            go_read_word(walk->sites->program, checker) != checker)
            continue;
        if (object.address)
            return (struct go_wait_object){.kind = RESOURCE_CONDVAR};
        object.address = cond;
    }
    return object;
}

static struct go_wait_object descriptor_object(const struct go_walk *walk, const struct go_g *g)
{
    const struct go_program *program = walk->sites->program;
    uint64_t poll_desc = go_walk_word(walk, walk->wait.arguments);
    uint8_t buffer[GO_MAX_SMALL_STRUCT];
    struct go_bytes bytes = {.at = buffer, .size = program->layout.poll_desc.extent};
    if (!bytes.size || !memory_read_all(&program->host->memory, poll_desc, buffer, bytes.size))
        return (struct go_wait_object){0};
    bool reading = go_u64(bytes, program->layout.poll_desc.rg) == g->address;
    bool writing = go_u64(bytes, program->layout.poll_desc.wg) == g->address;
    uint64_t fd = go_u64(bytes, program->layout.poll_desc.fd);
    if (reading == writing || fd > INT_MAX)
        return (struct go_wait_object){0};
    return (struct go_wait_object){.address = poll_desc,
                                   .is_descriptor = true,
                                   .writing = writing,
                                   .fd = (int)fd,
                                   .fd_sequence =
                                       go_u32(bytes, program->layout.poll_desc.sequence)};
}

/* The runtime's function that has parked the goroutine; "" if there is none. */
static const char *parker_of(const struct go_walk *walk)
{
    for (size_t i = 0; i < walk->depth && i < MAX_LIBRARY_FRAMES; i++)
        if (!text_listed("runtime.gopark runtime.goparkunlock", walk->frames[i]->function))
            return walk->frames[i]->function;
    return "";
}

struct go_wait_object go_wait_object_find(const struct go_walk *walk, const struct go_g *g,
                                          bool *trusts_semaphore_argument)
{
    const struct go_program *program = walk->sites->program;
    const char *parker = parker_of(walk);
    if (text_listed("runtime.chanrecv runtime.chansend", parker))
        return (struct go_wait_object){
            .kind = RESOURCE_CHANNEL,
            .address = sudog_field(program, g->sudog, g, program->layout.sudog.c)};
    if (!strcmp(parker, "runtime.selectgo"))
        return (struct go_wait_object){.kind = RESOURCE_CHANNEL};
    if (!strcmp(parker, "runtime.semacquire1") && walk->wait.role == GO_SEMAPHORE_WAIT)
        return semaphore_object(walk, g, trusts_semaphore_argument);
    if (!strcmp(parker, "sync.runtime_notifyListWait") && walk->wait.role == GO_COND_WAIT)
        return cond_object(walk);
    if (!strcmp(parker, "runtime.netpollblock") && walk->wait.role == GO_POLL_WAIT)
        return descriptor_object(walk, g);
    return (struct go_wait_object){0};
}
