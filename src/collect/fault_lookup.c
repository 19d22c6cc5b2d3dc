#include "fault_lookup.h"

#include "threadtop/base/file.h"
#include "threadtop/base/text.h"
#include "threadtop/os/perf_ring.h"
#include "threadtop/os/proc_parse.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A sampled fault is of use for this long, and a ring whose thread has had none is then closed. */
#define FAULT_LIFETIME (3 * SECOND)
/* A file is inferred if it has this share of all the bytes that are mapped from files; and
 * swap, if it has this share of all that are not in memory. */
#define DOMINANT_SHARE 0.8

enum {
    MAX_FAULT_RINGS = 4,       /* each takes two pages of the profiler's locked memory */
    LARGE_DATA_FILE = 1 << 20, /* no file is inferred if two are as large as this */
};

struct fault_record {
    struct perf_event_header header;
    uint64_t pc, time, address;
};

struct fault_ring {
    pid_t pid, tid;
    uint64_t image;
    nanos opened_at;
    struct perf_event_mmap_page *page; /* a page of data follows; NULL if perf was refused */
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* The mapping is read-only, so the kernel overwrites the oldest records. */
static struct perf_event_mmap_page *open_ring(pid_t tid)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_PAGE_FAULTS_MAJ,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
        .exclude_kernel = true,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    int fd = perf_open(&attributes, tid, -1);
    if (fd < 0)
        return NULL;
    void *page = mmap(NULL, 2 * page_size(), PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    return page == MAP_FAILED ? NULL : page;
}

static void close_ring(const struct fault_ring *ring)
{
    if (ring->page)
        munmap(ring->page, 2 * page_size());
}

/* All zeros if there is none. Records have one size, which divides a page, so none wraps around. */
static struct fault_record latest_fault(const struct fault_ring *ring)
{
    struct fault_record record = {0};
    uint64_t head = ring->page ? __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) : 0;
    if (!head || head % sizeof record)
        return record;
    const uint8_t *data = (const uint8_t *)ring->page + page_size();
    memcpy(&record, data + (head - sizeof record) % page_size(), sizeof record);
    return record.header.type == PERF_RECORD_SAMPLE ? record : (struct fault_record){0};
}

static bool is_recent(const struct fault_record *record, nanos now)
{
    return record->time && now - (nanos)record->time < FAULT_LIFETIME;
}

/* Closes the rings that have gone quiet, and opens one for this thread if there is room. */
static void update_rings(struct fault_sampler *sampler, const struct target *target, nanos now)
{
    size_t kept = 0;
    bool has_ring = false;
    VEC_EACH (ring, sampler->rings) {
        struct fault_record latest = latest_fault(ring);
        if (now - ring->opened_at > FAULT_LIFETIME && !is_recent(&latest, now)) {
            close_ring(ring);
            continue;
        }
        has_ring |= ring->tid == target->tid && ring->image == target->image;
        sampler->rings.at[kept++] = *ring;
    }
    sampler->rings.len = kept;
    if (!has_ring && kept < MAX_FAULT_RINGS)
        VEC_PUSH(sampler->rings, (struct fault_ring){.pid = target->pid,
                                                     .tid = target->tid,
                                                     .image = target->image,
                                                     .opened_at = now,
                                                     .page = open_ring(target->tid)});
}

static bool is_file(const struct mapping *mapping)
{
    return mapping->inode && *mapping->path == '/' &&
           !text_listed("/SYSV* /dev/zero* /memfd:* /anon_hugepage*", mapping->path);
}

static const struct mapping *file_at(struct target *target, uint64_t address)
{
    const struct mapping *mapping = target_mapping_before(target, address);
    return mapping && address < mapping->end && is_file(mapping) ? mapping : NULL;
}

static bool is_same_file(const struct mapping *a, const struct mapping *b)
{
    return a && b ? a->inode == b->inode && a->device == b->device : a == b;
}

/* In bytes. */
struct paging {
    uint64_t swapped, resident_from_files;
};

static uint64_t status_bytes(const char *status, const char *key)
{
    const char *field = file_field(status, key);
    return field ? strtoull(field, NULL, 10) * 1024 : 0;
}

static struct paging read_paging(const struct target *target)
{
    char text[STATUS_SIZE];
    file_read(text, sizeof text, "/proc/%d/task/%d/status", target->pid, target->tid);
    return (struct paging){.swapped = status_bytes(text, "VmSwap:"),
                           .resident_from_files = status_bytes(text, "RssFile:")};
}

/* Of a major fault that has ended. An address outside the mapped files may also be in one that has
 * been unmapped since, and then its page is gone. */
static struct fault_source source_at(struct target *target, uint64_t address)
{
    const struct mapping *file = file_at(target, address);
    return (struct fault_source){.file = file,
                                 .swap = !file && read_paging(target).swapped &&
                                         target_is_resident(target, address, 1)};
}

/* Returns whether any fault at `pc` has been sampled. The thread's own decides. Those of the
 * process's other threads name a source only if they agree. */
static bool find_sampled(const struct fault_sampler *sampler, struct target *target, uint64_t pc,
                         struct fault_source *found)
{
    bool sampled = false, agreed = true;
    VEC_EACH (ring, sampler->rings) {
        struct fault_record latest = latest_fault(ring);
        if (ring->pid != target->pid || ring->image != target->image || latest.pc != pc ||
            !is_recent(&latest, clock_now()))
            continue;
        if (!sampled)
            target_refresh_data(target);
        struct fault_source source = source_at(target, latest.address);
        agreed &=
            !sampled || (is_same_file(source.file, found->file) && source.swap == found->swap);
        sampled = true;
        *found = source;
        if (ring->tid == target->tid)
            return true;
    }
    if (!agreed)
        *found = (struct fault_source){0};
    return sampled;
}

/* glibc maps the whole of its locale archive, and touches little of it. */
static bool may_fault_on(const struct mapping *mapping)
{
    return is_file(mapping) && strcmp(basename(mapping->path), "locale-archive") != 0;
}

static bool is_part_of_program(const struct target *target, const struct mapping *mapping)
{
    VEC_EACH (other, target->mappings)
        if (other->executable && is_same_file(other, mapping))
            return true;
    return false;
}

static uint64_t mapped_from_files(const struct target *target)
{
    uint64_t bytes = 0;
    VEC_EACH (mapping, target->mappings)
        bytes += may_fault_on(mapping) ? mapping->end - mapping->start : 0;
    return bytes;
}

/* The only large file of data, if it dwarfs the code. */
static const struct mapping *find_dominant_file(const struct target *target)
{
    const struct mapping *found = NULL;
    VEC_EACH (mapping, target->mappings) {
        if (!may_fault_on(mapping) || mapping->end - mapping->start < LARGE_DATA_FILE ||
            is_same_file(mapping, found) || is_part_of_program(target, mapping))
            continue;
        if (found)
            return NULL;
        found = mapping;
    }
    uint64_t own = 0;
    VEC_EACH (mapping, target->mappings)
        own += is_same_file(mapping, found) ? mapping->end - mapping->start : 0;
    return (double)own >= DOMINANT_SHARE * (double)mapped_from_files(target) ? found : NULL;
}

static bool is_swap_dominant(const struct target *target, struct paging paging)
{
    uint64_t mapped = mapped_from_files(target);
    uint64_t absent = mapped > paging.resident_from_files ? mapped - paging.resident_from_files : 0;
    return (double)paging.swapped >= DOMINANT_SHARE * (double)(paging.swapped + absent);
}

static struct fault_source infer_source(struct target *target, uint64_t pc)
{
    target_refresh_data(target);
    if (target->may_read && !target_is_resident(target, pc, 1))
        return (struct fault_source){.file = file_at(target, pc)};
    struct paging paging = read_paging(target);
    if (paging.swapped)
        return (struct fault_source){.swap = is_swap_dominant(target, paging)};
    return (struct fault_source){.file = find_dominant_file(target)};
}

static bool is_still_in_fault(const struct target *target, const struct job *job)
{
    struct call call;
    return target_call(target, job->tid, &call) && call.status == CALL_OUTSIDE &&
           target_switches(target, job->tid) == job->switches;
}

struct fault_source fault_look_up(struct fault_sampler *sampler, struct target *target,
                                  const struct job *job)
{
    update_rings(sampler, target, clock_now());
    struct fault_source source = {0};
    if (find_sampled(sampler, target, job->call.pc, &source))
        return source;
    if (!job->lacks_wchan)
        return infer_source(target, job->call.pc);
    /* The fault may wait for mmap_lock instead. Inferring takes that lock too, behind the waiters
     * that it already has, so a wait that outlasts it is not for the lock. */
    if (is_still_in_fault(target, job))
        source = infer_source(target, job->call.pc);
    return is_still_in_fault(target, job) ? source : (struct fault_source){0};
}

void fault_sampler_free(struct fault_sampler *sampler)
{
    VEC_EACH (ring, sampler->rings)
        close_ring(ring);
    VEC_FREE(sampler->rings);
}
