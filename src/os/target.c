#include "threadtop/os/target.h"

#include "threadtop/base/file.h"
#include "threadtop/os/proc_parse.h"
#include "threadtop/os/target_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Mappings are read again after REFRESH, or after REFRESH_ON_MISS when an address is not found in
 * them. A process can have tens of thousands, so the interval is also at least a multiple of the
 * CPU time that the last reading took. */
#define REFRESH (3 * SECOND)
#define REFRESH_DATA (250 * MILLISECOND)
#define REFRESH_ON_MISS (20 * MILLISECOND)

enum { COST_MULTIPLE = 2000, COST_MULTIPLE_DATA = 500, COST_MULTIPLE_ON_MISS = 100 };

enum { MAX_TARGETS = 12, MAX_PRIVATE_PAGES = 1024 };

static long voluntary_switches(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* process_vm_readv is avoided, because not even SIGKILL ends its wait for mmap_lock. */
static size_t read_proc_mem(void *context, uint64_t address, void *buffer, size_t size)
{
    struct target *target = context;
    if (target->memory_fd < 0 && target->may_read) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task/%d/mem", target->pid, target->tid);
        target->memory_fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    if (target->memory_fd < 0 || address > INT64_MAX - size)
        return 0;
    long switches = voluntary_switches();
    ssize_t len = pread(target->memory_fd, buffer, size, (off_t)address);
    target->last_read_queued = voluntary_switches() != switches;
    target->queued_reads += target->last_read_queued;
    if (len == 0) { /* the address space is gone: an exec, or an exit */
        close(target->memory_fd);
        target->memory_fd = -1;
        target->mapped_at = 0;
    }
    return len < 0 ? 0 : (size_t)len;
}

static void clear(struct target *target)
{
    if (target->memory_fd >= 0)
        close(target->memory_fd);
    VEC_FREE(target->mappings);
    strings_free(&target->paths);
    map_free(&target->private_pages);
    map_free(&target->outer_ids);
    free(target->user_data);
}

struct target *target_for(target_list *targets, pid_t pid, pid_t tid, uint64_t image, bool may_read)
{
    struct target *found = NULL, *oldest = NULL;
    VEC_EACH (entry, *targets) {
        found = (*entry)->pid == pid ? *entry : found;
        oldest = !oldest || (*entry)->used_at < oldest->used_at ? *entry : oldest;
    }
    if (!found && oldest && targets->len >= MAX_TARGETS) {
        found = oldest;
    } else if (!found) {
        found = NEW(struct target);
        found->memory_fd = -1;
        VEC_PUSH(*targets, found);
    }
    if (found->pid != pid || found->image != image) {
        clear(found);
        *found = (struct target){.pid = pid,
                                 .image = image,
                                 .memory = {.read = read_proc_mem, .context = found},
                                 .memory_fd = -1};
    }
    found->tid = tid;
    found->may_read = may_read;
    found->used_at = clock_now();
    found->queued_reads = 0;
    return found;
}

void target_free_all(target_list *targets)
{
    VEC_EACH (target, *targets) {
        clear(*target);
        free(*target);
    }
    VEC_FREE(*targets);
}

size_t target_read(struct target *target, uint64_t address, void *buffer, size_t size)
{
    return memory_read(&target->memory, address, buffer, size);
}

bool target_read_string(struct target *target, uint64_t address, char *text, size_t size)
{
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t len = 0; len < size;) {
        size_t in_page = page_size - (address + len) % page_size;
        size_t wanted = in_page < size - len ? in_page : size - len;
        size_t got = target_read(target, address + len, text + len, wanted);
        if (memchr(text + len, '\0', got))
            return true;
        if (got < wanted)
            return false;
        len += got;
    }
    return false;
}

bool target_is_resident(const struct target *target, uint64_t address, uint64_t size)
{
    const uint64_t present = UINT64_C(1) << 63, page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/pagemap", target->pid, target->tid);
    int fd = target->may_read ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool resident = true;
    for (uint64_t page = address / page_size; resident && page * page_size < address + size;
         page++) {
        uint64_t entry = 0;
        resident =
            pread(fd, &entry, sizeof entry, (off_t)(page * sizeof entry)) > 0 && entry & present;
    }
    close(fd);
    return resident;
}

/* 0 if it cannot be read. */
static uint64_t ipc_namespace(const struct target *target)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/ns/ipc", target->pid, target->tid);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* Anonymous shared memory is a file on the kernel's internal tmpfs, with an inode of its own. A
 * SysV segment is on the same device, but shows its shmid as the inode. That may be 0 or equal a
 * real inode, and is unique only within an IPC namespace. */
static uint64_t shared_object_of(const struct target *target, const struct mapping *mapping)
{
    uint64_t hash = hash_number(hash_number(0, mapping->device), mapping->inode);
    bool is_sysv = strncmp(mapping->path, "/SYSV", strlen("/SYSV")) == 0;
    return is_sysv ? hash_number(hash, ipc_namespace(target)) : hash;
}

/* "START-END PERMS OFFSET DEVICE INODE PATH" */
static void add_mapping(struct target *target, char *line)
{
    struct mapping mapping = {.start = strtoull(line, &line, 16)};
    if (*line != '-')
        return;
    mapping.end = strtoull(line + 1, &line, 16);
    if (strnlen(line, sizeof " rwxp") < sizeof " rwxp")
        return;
    mapping.executable = line[3] == 'x';
    bool shared = line[4] == 's';
    mapping.offset = strtoull(line + strlen(" rwxp"), &line, 16);
    unsigned device_major = (unsigned)strtoul(line, &line, 16);
    if (*line != ':')
        return;
    mapping.device = makedev(device_major, (unsigned)strtoul(line + 1, &line, 16));
    mapping.inode = strtoull(line, &line, 10);
    mapping.static_end = mapping.end;
    line += strspn(line, " ");
    line[strcspn(line, "\n")] = '\0';
    struct mapping *last =
        target->mappings.len ? &target->mappings.at[target->mappings.len - 1] : NULL;
    if (!mapping.inode && !mapping.executable && !shared) {
        if (last && last->end == mapping.start && !*line)
            last->static_end = mapping.end;
        return;
    }
    mapping.path = strings_keep(&target->paths, line);
    mapping.shared_object = shared ? shared_object_of(target, &mapping) : 0;
    bool continues = last && mapping.inode && last->inode == mapping.inode;
    mapping.base = continues ? last->base : mapping.start - mapping.offset;
    VEC_PUSH(target->mappings, mapping);
}

static void read_mappings(struct target *target)
{
    nanos cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/maps", target->pid, target->tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    struct target old = *target;
    target->mappings = (__typeof__(target->mappings)){0};
    target->paths = (struct strings){0};
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;)
        add_mapping(target, line);
    free(line);
    fclose(file);

    /* An exiting process shows no mappings, and its last samples still need the old ones. */
    if (!target->mappings.len) {
        *target = old;
        return;
    }
    VEC_EACH (was, old.mappings) {
        struct mapping *now = target_mapping_before(target, was->start);
        if (now && now->start == was->start && now->inode == was->inode) {
            now->module = was->module;
            now->module_tried = was->module_tried;
        }
    }
    VEC_FREE(old.mappings);
    strings_free(&old.paths);
    target->mapped_at = clock_now();
    target->mapping_cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu;
    target_read_access(target);
}

/* Returns false if it is too soon. */
static bool refresh_after(struct target *target, nanos min_age, int cost_multiple)
{
    nanos age = clock_now() - target->mapped_at;
    if (target->mapped_at && (age < min_age || age < target->mapping_cost * cost_multiple))
        return false;
    read_mappings(target);
    return true;
}

void target_refresh(struct target *target)
{
    refresh_after(target, REFRESH, COST_MULTIPLE);
}

void target_refresh_data(struct target *target)
{
    refresh_after(target, REFRESH_DATA, COST_MULTIPLE_DATA);
}

struct mapping *target_mapping_before(struct target *target, uint64_t address)
{
    size_t low = 0;
    for (size_t high = target->mappings.len; low < high;) {
        size_t middle = (low + high) / 2;
        if (target->mappings.at[middle].start > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low ? &target->mappings.at[low - 1] : NULL;
}

static size_t size_before_file(struct target *target, uint64_t address, size_t size)
{
    const struct mapping *before = target_mapping_before(target, address);
    for (size_t i = before ? (size_t)(before - target->mappings.at) + 1 : 0;
         i < target->mappings.len && target->mappings.at[i].start - address < size; i++)
        if (target->mappings.at[i].inode)
            return target->mappings.at[i].start - address;
    return size;
}

size_t target_size_before_file(struct target *target, uint64_t address, size_t size)
{
    /* The file may have been unmapped since. */
    if (!target->mappings.len || size_before_file(target, address, size) < size)
        target_refresh_data(target);
    return size_before_file(target, address, size);
}

bool target_may_be_static(struct target *target, uint64_t address)
{
    const struct mapping *mapping = target_mapping_before(target, address);
    return mapping && mapping->inode && address < mapping->static_end;
}

static struct mapping *find_code(struct target *target, uint64_t address)
{
    struct mapping *mapping = target_mapping_before(target, address);
    return mapping && mapping->executable && address < mapping->end ? mapping : NULL;
}

struct mapping *target_code_at(struct target *target, uint64_t address)
{
    struct mapping *mapping = find_code(target, address);
    if (mapping)
        return mapping;
    if (refresh_after(target, REFRESH_ON_MISS, COST_MULTIPLE_ON_MISS))
        return find_code(target, address);
    target->maybe_stale = true;
    return NULL;
}

static struct resource_id find_shared(struct target *target, uint64_t address)
{
    const struct mapping *mapping = target_mapping_before(target, address);
    if (!mapping || !mapping->shared_object || address >= mapping->end)
        return (struct resource_id){.scope = SCOPE_NONE};
    return (struct resource_id){.scope = SCOPE_SHARED_MEMORY,
                                .space = mapping->shared_object,
                                .id = address - mapping->start + mapping->offset};
}

struct resource_id target_shared_identity(struct target *target, uint64_t address, bool recheck)
{
    struct resource_id id = find_shared(target, address);
    uint64_t page = address / (uint64_t)sysconf(_SC_PAGESIZE);
    if (id.scope != SCOPE_NONE || !recheck || map_get(&target->private_pages, page) ||
        !refresh_after(target, REFRESH_ON_MISS, COST_MULTIPLE_ON_MISS))
        return id;
    id = find_shared(target, address);
    if (target->private_pages.len == MAX_PRIVATE_PAGES)
        map_free(&target->private_pages);
    if (id.scope == SCOPE_NONE)
        map_put(&target->private_pages, page, target); /* any pointer but NULL */
    return id;
}

bool target_call(const struct target *target, pid_t tid, struct call *call)
{
    char text[256];
    file_read(text, sizeof text, "/proc/%d/task/%d/syscall", target->pid, tid);
    return parse_syscall(text, call);
}

uint64_t target_switches(const struct target *target, pid_t tid)
{
    char text[STATUS_SIZE];
    struct counters counters = {0};
    file_read(text, sizeof text, "/proc/%d/task/%d/schedstat", target->pid, tid);
    if (parse_schedstat(text, &counters) && counters.switches)
        return counters.switches;
    file_read(text, sizeof text, "/proc/%d/task/%d/status", target->pid, tid);
    return parse_switches(text);
}

/* NSpid lists a thread's ids from our namespace inwards. This reads up to `depth` of them, and
 * returns how many, or 0. */
static int read_ids(pid_t pid, pid_t tid, int depth, pid_t *innermost)
{
    char text[STATUS_SIZE];
    if (file_read(text, sizeof text, "/proc/%d/task/%d/status", pid, tid) <= 0)
        return 0;
    char *at = (char *)file_field(text, "NSpid:");
    int count = 0;
    for (*innermost = tid; at && *at == '\t' && count < depth; count++)
        *innermost = (pid_t)strtol(at, &at, 10);
    return count ? count : 1;
}

static void map_threads(struct target *target)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", target->pid);
    DIR *listing = opendir(path);
    if (!listing)
        return;
    map_free(&target->outer_ids);
    for (struct dirent *entry; (entry = readdir(listing));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10), inner = 0;
        if (tid > 0 && read_ids(target->pid, tid, INT_MAX, &inner))
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds the id itself */
            map_put(&target->outer_ids, (uint64_t)inner, (void *)(uintptr_t)tid);
    }
    closedir(listing);
}

int target_nesting(struct target *target)
{
    if (!target->nesting)
        target->nesting = read_ids(target->pid, target->pid, INT_MAX, &(pid_t){0});
    return target->nesting;
}

pid_t target_inner_id(struct target *target, pid_t pid)
{
    pid_t inner = 0;
    read_ids(pid, pid, target_nesting(target), &inner);
    return inner;
}

pid_t target_thread(struct target *target, pid_t id)
{
    pid_t inner = 0;
    if (target_nesting(target) <= 1) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task/%d", target->pid, id);
        return access(path, F_OK) == 0 ? id : 0;
    }
    pid_t tid = (pid_t)(uintptr_t)map_get(&target->outer_ids, (uint64_t)id);
    if (tid && read_ids(target->pid, tid, INT_MAX, &inner) && inner == id)
        return tid;
    map_threads(target);
    return (pid_t)(uintptr_t)map_get(&target->outer_ids, (uint64_t)id);
}
