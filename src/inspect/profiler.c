#include "threadtop/inspect/profiler.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Of a thread's CPU time; 49 a second keeps out of step with round rates. */
#define PERIOD (SECOND / 49)

enum {
    STACK_BYTES = 16 * 1024 - 128,
    RING_BYTES = 128 * 1024, /* eight samples; a user may lock 516 kB for each CPU */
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
};

static size_t mapped_size(void)
{
    return RING_BYTES + (size_t)sysconf(_SC_PAGESIZE);
}

/* False if the kernel does not allow it. */
static bool open_ring(struct profiler *profiler, const struct job *job)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = PERIOD,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = STACK_BYTES,
        .exclude_kernel = true,
        .exclude_hv = true,
        .watermark = true, /* nobody waits on it, so wake nobody */
        .wakeup_watermark = RING_BYTES,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, job->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno == ESRCH || errno == EMFILE || errno == ENOMEM || errno == EINTR;
    void *page = mmap(NULL, mapped_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (page != MAP_FAILED)
        VEC_PUSH(profiler->rings, (struct event_ring){*job, page});
    return true;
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

static void drain(struct profiler *profiler, const struct event_ring *ring,
                  struct unwinder *unwinder, struct target *target, struct batch *batch)
{
    struct perf_event_mmap_page *page = ring->page;
    const uint8_t *data = (const uint8_t *)page + mapped_size() - RING_BYTES;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    struct perf_event_header header;
    for (uint64_t tail = page->data_tail; tail < head; tail += header.size) {
        size_t at = tail % RING_BYTES;
        memcpy(&header, data + at, sizeof header);
        if (!header.size)
            break;
        const uint8_t *record = data + at;
        if (at + header.size > RING_BYTES) {
            uint8_t *whole = VEC_RESERVE(profiler->record, header.size);
            memcpy(mempcpy(whole, record, RING_BYTES - at), data, at + header.size - RING_BYTES);
            record = whole;
        }
        struct snapshot snapshot;
        const struct stack *stack =
            header.type == PERF_RECORD_SAMPLE && parse_sample(record, header.size, &snapshot)
                ? unwind(unwinder, target, &snapshot, &(bool){false})
                : NULL;
        if (stack)
            VEC_PUSH(batch->hits, (struct hit){ring->thread.tid, stack});
    }
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static bool is_for(const struct job *job, const struct event_ring *ring)
{
    return job->kind == JOB_PROFILE && job->tid == ring->thread.tid &&
           job->image == ring->thread.image;
}

void profiler_turn(struct profiler *profiler, struct unwinder *unwinder, target_list *targets,
                   struct batch *batch)
{
    size_t kept = 0;
    VEC_EACH (ring, profiler->rings) {
        bool wanted = false, replaced = false;
        VEC_EACH (job, batch->jobs) {
            wanted |= is_for(job, ring);
            replaced |= job->pid == ring->thread.pid && job->image != ring->thread.image;
        }
        /* After an exec there is no telling which program a sample is from. */
        struct target *target = replaced ? NULL : target_for(targets, &ring->thread);
        if (target) {
            target_refresh(target);
            drain(profiler, ring, unwinder, target, batch);
        }
        if (wanted)
            profiler->rings.at[kept++] = *ring;
        else
            munmap(ring->page, mapped_size());
    }
    profiler->rings.len = kept;

    pid_t refused = 0;
    VEC_EACH (job, batch->jobs) {
        bool open = job->kind != JOB_PROFILE || job->pid == refused;
        VEC_EACH (ring, profiler->rings)
            open |= is_for(job, ring);
        if (open)
            continue;
        if (open_ring(profiler, job)) {
            /* Now, since it may have exited by the time its samples are read. */
            target_refresh(target_for(targets, job));
        } else {
            job->gaps |= GAP_PERF;
            refused = job->pid;
        }
    }
}

void profiler_free(struct profiler *profiler)
{
    VEC_EACH (ring, profiler->rings)
        munmap(ring->page, mapped_size());
    VEC_FREE(profiler->rings);
    VEC_FREE(profiler->record);
}
