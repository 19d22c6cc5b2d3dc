#include "profiler.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Of a thread's CPU time; 49 a second keeps out of step with round rates. */
#define PERIOD (SECOND / 49)
/* A turn with a ring lasts at least the first time. It goes on until the second for a thread that
 * gets too little CPU to have been caught MIN_TURN_SAMPLES times. */
#define MIN_TURN (300 * MILLISECOND)
#define MAX_TURN SECOND
#define RETRY_INTERVAL (5 * SECOND)

/* All of a user's rings together may lock perf_event_mlock_kb (516) for each CPU. What goes beyond
 * that counts against the process's RLIMIT_MEMLOCK, and past both, mmap fails. */
enum {
    STACK_BYTES = 16 * 1024 - 128,
    MAX_RING_BYTES = 128 * 1024, /* eight samples */
    MIN_RING_BYTES = 32 * 1024,  /* two */
    MAX_RINGS = 24,
    MIN_TURN_SAMPLES = 2,
    MAX_SPEEDUP = 8,
};

/* The kernel lists registers in the order of their bits. */
#if defined(__x86_64__)
#define REGISTER_MASK (1ULL << PERF_REG_X86_BP | 1ULL << PERF_REG_X86_SP | 1ULL << PERF_REG_X86_IP)
enum {
    AT_FP,
    AT_SP,
    AT_PC,
    REGISTERS,
    AT_LR = REGISTERS,
    WIDE_ABI = ABI_X86_64,
    NARROW_ABI = ABI_I386
};
#elif defined(__aarch64__)
#define REGISTER_MASK                                                                              \
    (1ULL << PERF_REG_ARM64_X29 | 1ULL << PERF_REG_ARM64_LR | 1ULL << PERF_REG_ARM64_SP |          \
     1ULL << PERF_REG_ARM64_PC)
enum { AT_FP, AT_LR, AT_SP, AT_PC, REGISTERS, WIDE_ABI = ABI_AARCH64, NARROW_ABI = ABI_OTHER };
#else
#define REGISTER_MASK 1
enum {
    AT_FP,
    AT_LR = 0,
    AT_SP = 0,
    AT_PC = 0,
    REGISTERS,
    WIDE_ABI = ABI_OTHER,
    NARROW_ABI = ABI_OTHER
};
#endif

struct event_ring {
    struct job thread;
    struct perf_event_mmap_page *page; /* the mapping alone keeps the event open */
    size_t size;                       /* of the data, which follows that page */
    nanos opened_at;
    unsigned cpu_samples;
    bool takes_turns;
};

enum open_result { RING_OPENED, THREAD_GONE, NO_ROOM, PERF_DENIED };

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void close_ring(const struct event_ring *ring)
{
    munmap(ring->page, page_size() + ring->size);
}

/* Maps the largest ring that the limits on locked memory allow. */
static bool map_ring(struct event_ring *ring, int fd)
{
    for (ring->size = MAX_RING_BYTES; ring->size >= MIN_RING_BYTES && ring->size >= page_size();
         ring->size /= 2) {
        ring->page =
            mmap(NULL, page_size() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (ring->page != MAP_FAILED)
            return true;
    }
    return false;
}

static enum open_result open_ring(struct event_ring *ring, nanos period)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)period,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = STACK_BYTES,
        .exclude_kernel = true,
        .exclude_hv = true,
        .watermark = true, /* nobody waits on it, so wake nobody */
        .wakeup_watermark = MAX_RING_BYTES,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, ring->thread.tid, -1, -1,
                          PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 && (errno == ESRCH || errno == EINTR))
        return THREAD_GONE;
    if (fd < 0)
        return errno == EMFILE || errno == ENOMEM ? NO_ROOM : PERF_DENIED;
    bool mapped = map_ring(ring, fd);
    close(fd);
    return mapped ? RING_OPENED : NO_ROOM;
}

/* After the header: the ABI, the registers, the room for the stack, the stack, the part filled. */
static bool parse_sample(const uint8_t *record, size_t size, struct snapshot *snapshot)
{
    uint64_t words[REGISTERS + 2], filled = 0;
    size_t before = sizeof(struct perf_event_header) + sizeof words;
    if (size < before + sizeof filled)
        return false;
    memcpy(words, record + sizeof(struct perf_event_header), sizeof words);
    memcpy(&filled, record + size - sizeof filled, sizeof filled);
    const uint64_t *registers = words + 1;
    *snapshot = (struct snapshot){
        .abi = (enum abi)(words[0] == PERF_SAMPLE_REGS_ABI_64 ? WIDE_ABI : NARROW_ABI),
        .pc = registers[AT_PC],
        .sp = registers[AT_SP],
        .fp = registers[AT_FP],
        .lr = AT_LR < REGISTERS ? registers[AT_LR] : 0,
        .running = true,
        .bytes = record + before,
        .size = filled};
    return words[0] != PERF_SAMPLE_REGS_ABI_NONE && filled <= size - before - sizeof filled;
}

static void drain(struct profiler *profiler, struct event_ring *ring, struct unwinder *unwinder,
                  struct target *target, struct batch *batch)
{
    struct perf_event_mmap_page *page = ring->page;
    const uint8_t *data = (const uint8_t *)page + page_size();
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    struct perf_event_header header;
    for (uint64_t tail = page->data_tail; tail < head; tail += header.size) {
        size_t at = tail % ring->size;
        memcpy(&header, data + at, sizeof header);
        if (!header.size)
            break;
        const uint8_t *record = data + at;
        if (at + header.size > ring->size) {
            uint8_t *whole = VEC_RESERVE(profiler->record, header.size);
            memcpy(mempcpy(whole, record, ring->size - at), data, at + header.size - ring->size);
            record = whole;
        }
        struct snapshot snapshot;
        const struct stack *stack =
            header.type == PERF_RECORD_SAMPLE && parse_sample(record, header.size, &snapshot)
                ? unwind(unwinder, target, &snapshot, &(bool){false})
                : NULL;
        ring->cpu_samples += header.type == PERF_RECORD_SAMPLE;
        if (stack)
            VEC_PUSH(batch->cpu_samples, (struct cpu_sample){ring->thread.tid, stack});
    }
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static bool is_for(const struct job *job, const struct event_ring *ring)
{
    return job->kind == JOB_PROFILE && job->tid == ring->thread.tid &&
           job->image == ring->thread.image;
}

/* The threads that one batch asks for, and how they share the rings. */
struct demand {
    VEC(struct job *) jobs; /* busiest first */
    size_t capacity;        /* rings that may be open */
    nanos now;
};

static bool is_crowded(const struct demand *demand)
{
    return demand->jobs.len > demand->capacity;
}

/* Whether the job of this rank has a ring all the time. */
static bool keeps_ring(const struct demand *demand, size_t rank)
{
    return !is_crowded(demand) || rank < demand->capacity / 4;
}

static bool stays_open(const struct demand *demand, const struct event_ring *ring)
{
    size_t rank = 0;
    while (rank < demand->jobs.len && !is_for(demand->jobs.at[rank], ring))
        rank++;
    if (rank == demand->jobs.len)
        return false;
    if (keeps_ring(demand, rank) && !ring->takes_turns)
        return true;
    return demand->now - ring->opened_at <
           (ring->cpu_samples < MIN_TURN_SAMPLES ? MAX_TURN : MIN_TURN);
}

static void drain_and_close(struct profiler *profiler, const struct demand *demand,
                            struct unwinder *unwinder, target_list *targets, struct batch *batch)
{
    size_t kept = 0;
    VEC_EACH (ring, profiler->rings) {
        bool replaced = false;
        VEC_EACH (job, batch->jobs)
            replaced |= job->pid == ring->thread.pid && job->image != ring->thread.image;
        /* After an exec there is no telling which program a sample is from. */
        if (!replaced) {
            struct target *target = target_for(targets, &ring->thread);
            target_refresh(target);
            drain(profiler, ring, unwinder, target, batch);
        }
        if (stays_open(demand, ring))
            profiler->rings.at[kept++] = *ring;
        else
            close_ring(ring);
    }
    profiler->rings.len = kept;
}

/* A thread that is sampled for a fraction of the time is sampled faster by as much, or it might use
 * less than one period of CPU in its turn and never be caught. The period varies so that the first
 * sample does not always fall at the same point after a wake-up. */
static nanos turn_period(struct profiler *profiler, const struct demand *demand)
{
    double speedup = fmin((double)demand->jobs.len / (double)demand->capacity, MAX_SPEEDUP);
    profiler->random = hash_number(profiler->random, 0);
    nanos varied = PERIOD / 2 + (nanos)(profiler->random % PERIOD);
    return (nanos)((double)varied / speedup);
}

static bool needs_ring(const struct profiler *profiler, const struct job *job)
{
    VEC_EACH (ring, profiler->rings)
        if (is_for(job, ring))
            return false;
    return !(job->missing_sources & MISSING_PERF);
}

static void start_sampling(struct profiler *profiler, struct demand *demand, target_list *targets,
                           const struct job *job, bool takes_turns)
{
    if (profiler->rings.len >= demand->capacity || !needs_ring(profiler, job))
        return;
    struct event_ring ring = {.thread = *job, .takes_turns = takes_turns};
    switch (open_ring(&ring, takes_turns ? turn_period(profiler, demand) : PERIOD)) {
    case RING_OPENED:
        ring.opened_at = clock_now();
        VEC_PUSH(profiler->rings, ring);
        if (takes_turns)
            profiler->last_turn = job->tid;
        /* Now, since it may have exited by the time its samples are read. */
        target_refresh(target_for(targets, job));
        break;
    case NO_ROOM:
        demand->capacity = profiler->granted = profiler->rings.len;
        profiler->retry_at = demand->now + RETRY_INTERVAL;
        break;
    case PERF_DENIED:
        VEC_EACH (other, demand->jobs)
            if ((*other)->pid == job->pid)
                (*other)->missing_sources |= MISSING_PERF;
        break;
    case THREAD_GONE:
        break;
    }
}

static int compare_tids(const void *left, const void *right)
{
    return ORDER((*(struct job *const *)left)->tid, (*(struct job *const *)right)->tid);
}

/* Gives free rings to the next threads in turn. It reorders the jobs. */
static void start_turns(struct profiler *profiler, struct demand *demand, target_list *targets)
{
    VEC_SORT(demand->jobs, compare_tids);
    size_t count = demand->jobs.len, next = 0;
    while (next < count && demand->jobs.at[next]->tid <= profiler->last_turn)
        next++;
    for (size_t i = 0; i < count; i++)
        start_sampling(profiler, demand, targets, demand->jobs.at[(next + i) % count], true);
}

void profiler_turn(struct profiler *profiler, struct unwinder *unwinder, target_list *targets,
                   struct batch *batch)
{
    struct demand demand = {.now = clock_now()};
    demand.capacity = demand.now < profiler->retry_at ? profiler->granted : MAX_RINGS;
    VEC_EACH (job, batch->jobs)
        if (job->kind == JOB_PROFILE)
            VEC_PUSH(demand.jobs, job);
    drain_and_close(profiler, &demand, unwinder, targets, batch);

    for (size_t rank = 0; rank < demand.jobs.len && keeps_ring(&demand, rank); rank++)
        start_sampling(profiler, &demand, targets, demand.jobs.at[rank], false);
    if (is_crowded(&demand))
        start_turns(profiler, &demand, targets);
    if (!demand.capacity)
        VEC_EACH (job, demand.jobs)
            (*job)->missing_sources |= MISSING_PERF_RINGS;
    VEC_FREE(demand.jobs);
}

void profiler_free(struct profiler *profiler)
{
    VEC_EACH (ring, profiler->rings)
        close_ring(ring);
    VEC_FREE(profiler->rings);
    VEC_FREE(profiler->record);
}
