#include "profiler.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* In a thread's CPU time. 49 Hz avoids aliasing with work that repeats at a round rate. */
#define PERIOD (SECOND / 49)
/* A thread's turn with a ring lasts MIN_TURN. It is extended up to MAX_TURN until the thread has
 * been sampled MIN_TURN_SAMPLES times. */
#define MIN_TURN (300 * MILLISECOND)
#define MAX_TURN SECOND
#define RETRY_INTERVAL (5 * SECOND)

/* All of a user's rings together may lock perf_event_mlock_kb (516) for each CPU. What goes beyond
 * that counts against the process's RLIMIT_MEMLOCK, and past both, mmap fails. */
enum {
    STACK_BYTES = 16 * 1024 - 256,
    MAX_RING_BYTES = 128 * 1024, /* eight samples */
    MIN_RING_BYTES = 32 * 1024,  /* two */
    MAX_RINGS = 24,
    MIN_TURN_SAMPLES = 2,
    MAX_SPEEDUP = 8,
};

/* A sample holds the registers of the mask in the order of their bits. */
#if defined(__x86_64__)
#define REGISTER_RANGE(first, last) ((2ULL << (last)) - (1ULL << (first)))
#define REGISTER_MASK                                                                              \
    (REGISTER_RANGE(PERF_REG_X86_AX, PERF_REG_X86_FLAGS) |                                         \
     REGISTER_RANGE(PERF_REG_X86_R8, PERF_REG_X86_R15))
struct registers {
    uint64_t ax, bx, cx, dx, si, di, fp, sp, pc, flags, r8_to_r15[8];
};

static struct snapshot snapshot_of(struct registers registers, bool is_64_bit)
{
    struct snapshot snapshot = {.abi = is_64_bit ? ABI_X86_64 : ABI_I386,
                                .pc = registers.pc,
                                .sp = registers.sp,
                                .fp = registers.fp,
                                .registers = {registers.ax, registers.cx, registers.dx,
                                              registers.bx, registers.sp, registers.fp,
                                              registers.si, registers.di},
                                .flags = registers.flags};
    memcpy(&snapshot.registers[8], registers.r8_to_r15, sizeof registers.r8_to_r15);
    return snapshot;
}
#elif defined(__aarch64__)
#define REGISTER_MASK                                                                              \
    (1ULL << PERF_REG_ARM64_X29 | 1ULL << PERF_REG_ARM64_LR | 1ULL << PERF_REG_ARM64_SP |          \
     1ULL << PERF_REG_ARM64_PC)
struct registers {
    uint64_t fp, lr, sp, pc;
};

static struct snapshot snapshot_of(struct registers registers, bool is_64_bit)
{
    return (struct snapshot){.abi = is_64_bit ? ABI_AARCH64 : ABI_OTHER,
                             .pc = registers.pc,
                             .sp = registers.sp,
                             .fp = registers.fp,
                             .lr = registers.lr};
}
#else
#define REGISTER_MASK 1
struct registers {
    uint64_t unused;
};

static struct snapshot snapshot_of(struct registers registers, bool is_64_bit)
{
    return (struct snapshot){.abi = ABI_OTHER};
}
#endif

/* The start of a PERF_RECORD_SAMPLE. The stack follows, and then how many of its bytes are valid.
 */
struct sample_prefix {
    struct perf_event_header header;
    uint64_t abi;
    struct registers registers;
    uint64_t stack_size;
};

struct event_ring {
    struct job thread;
    struct perf_ring ring;
    nanos opened_at;
    unsigned cpu_samples;
    bool takes_turns;
    bool is_new; /* profiler_next_opened() has not returned it yet */
};

enum open_result { RING_OPENED, THREAD_GONE, NO_ROOM, PERF_DENIED };

static enum open_result open_ring(struct event_ring *ring, nanos period)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)period,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = STACK_BYTES,
        .exclude_kernel = true,
        .exclude_hv = true,
        .watermark = true, /* nothing polls the ring, so avoid wake-ups */
        .wakeup_watermark = MAX_RING_BYTES,
    };
    int fd = perf_open(&attributes, ring->thread.tid, -1);
    if (fd < 0 && (errno == ESRCH || errno == EINTR))
        return THREAD_GONE;
    if (fd < 0)
        return errno == EMFILE || errno == ENOMEM ? NO_ROOM : PERF_DENIED;
    bool mapped = perf_ring_map(&ring->ring, fd, MAX_RING_BYTES, MIN_RING_BYTES);
    close(fd);
    return mapped ? RING_OPENED : NO_ROOM;
}

static bool parse_sample(const uint8_t *record, size_t size, struct snapshot *snapshot)
{
    struct sample_prefix prefix;
    uint64_t valid_bytes = 0;
    if (size < sizeof prefix + sizeof valid_bytes)
        return false;
    memcpy(&prefix, record, sizeof prefix);
    memcpy(&valid_bytes, record + size - sizeof valid_bytes, sizeof valid_bytes);
    *snapshot = snapshot_of(prefix.registers, prefix.abi == PERF_SAMPLE_REGS_ABI_64);
    snapshot->running = true;
    snapshot->bytes = record + sizeof prefix;
    snapshot->size = valid_bytes;
    return prefix.abi != PERF_SAMPLE_REGS_ABI_NONE &&
           valid_bytes <= size - sizeof prefix - sizeof valid_bytes;
}

static bool has_execed(const struct event_ring *ring, const struct batch *batch)
{
    VEC_EACH (job, batch->jobs)
        if (job->pid == ring->thread.pid && job->image != ring->thread.image)
            return true;
    return false;
}

void profiler_begin_drain(struct profiler *profiler, const struct batch *batch)
{
    VEC_EACH (ring, profiler->rings) {
        perf_ring_begin(&ring->ring);
        /* After an exec, a sample could be from either program. */
        if (has_execed(ring, batch))
            perf_ring_skip(&ring->ring);
    }
}

bool profiler_next_sample(struct profiler *profiler, struct perf_sample *sample)
{
    VEC_EACH (ring, profiler->rings) {
        while (perf_ring_next_sample(&ring->ring, &sample->record)) {
            ring->cpu_samples++;
            sample->thread = ring->thread;
            if (parse_sample(sample->record.at, sample->record.len, &sample->snapshot))
                return true;
        }
    }
    return false;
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

static bool is_oversubscribed(const struct demand *demand)
{
    return demand->jobs.len > demand->capacity;
}

/* Whether the job of this rank has a ring all the time. */
static bool keeps_ring(const struct demand *demand, size_t rank)
{
    return !is_oversubscribed(demand) || rank < demand->capacity / 4;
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

static void close_finished_rings(struct profiler *profiler, const struct demand *demand)
{
    size_t kept = 0;
    VEC_EACH (ring, profiler->rings) {
        if (stays_open(demand, ring))
            profiler->rings.at[kept++] = *ring;
        else
            perf_ring_unmap(&ring->ring);
    }
    profiler->rings.len = kept;
}

/* A thread that is sampled for a fraction of the time is sampled faster by as much, or it might use
 * less than one period of CPU in its turn and never be sampled. The period varies so that the first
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

static void start_sampling(struct profiler *profiler, struct demand *demand, const struct job *job,
                           bool takes_turns)
{
    if (profiler->rings.len >= demand->capacity || !needs_ring(profiler, job))
        return;
    struct event_ring ring = {.thread = *job, .takes_turns = takes_turns, .is_new = true};
    switch (open_ring(&ring, takes_turns ? turn_period(profiler, demand) : PERIOD)) {
    case RING_OPENED:
        ring.opened_at = clock_now();
        VEC_PUSH(profiler->rings, ring);
        if (takes_turns)
            profiler->last_turn = job->tid;
        break;
    case NO_ROOM:
        profiler->granted = profiler->rings.len;
        demand->capacity = profiler->granted;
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
static void start_turns(struct profiler *profiler, struct demand *demand)
{
    VEC_SORT(demand->jobs, compare_tids);
    size_t count = demand->jobs.len, next = 0;
    while (next < count && demand->jobs.at[next]->tid <= profiler->last_turn)
        next++;
    for (size_t i = 0; i < count; i++)
        start_sampling(profiler, demand, demand->jobs.at[(next + i) % count], true);
}

void profiler_assign_rings(struct profiler *profiler, struct batch *batch)
{
    struct demand demand = {.now = clock_now()};
    demand.capacity = demand.now < profiler->retry_at ? profiler->granted : MAX_RINGS;
    VEC_EACH (job, batch->jobs)
        if (job->kind == JOB_PROFILE && !job->done)
            VEC_PUSH(demand.jobs, job);
    close_finished_rings(profiler, &demand);

    for (size_t rank = 0; rank < demand.jobs.len && keeps_ring(&demand, rank); rank++)
        start_sampling(profiler, &demand, demand.jobs.at[rank], false);
    if (is_oversubscribed(&demand))
        start_turns(profiler, &demand);
    if (!demand.capacity)
        VEC_EACH (job, demand.jobs)
            (*job)->missing_sources |= MISSING_PERF_RINGS;
    VEC_FREE(demand.jobs);
}

bool profiler_next_opened(struct profiler *profiler, struct job *thread)
{
    VEC_EACH (ring, profiler->rings) {
        if (ring->is_new) {
            ring->is_new = false;
            *thread = ring->thread;
            return true;
        }
    }
    return false;
}

void profiler_free(struct profiler *profiler)
{
    VEC_EACH (ring, profiler->rings)
        perf_ring_unmap(&ring->ring);
    VEC_FREE(profiler->rings);
}
