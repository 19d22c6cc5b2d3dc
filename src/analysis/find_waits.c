/* Findings about waits in the kernel: for storage, memory, peers and kernel locks. */
#include "threadtop/analysis/builder.h"

#include "threadtop/base/text.h"

#include <string.h>

/* Waits that may or may not matter are worth a word from this many threads on. */
#define MIN_UNCLEAR 0.25
#define BUSY_PEER 0.6

enum { MAX_HOPS = 6 };

/* The first row with the wait's kind, and its reason or none, gives the words. */
static const struct wording {
    enum finding_kind kind;
    const char *reason;
    const char *verb;   /* follows "3.0 threads" */
    const char *before; /* goes before the target; NULL if that is left out */
    const char *advice;
} wordings[] = {
    /* clang-format off */
    {FINDING_MMAP_LOCK, NULL, "wait for the process's memory-map lock", NULL,
     "Map, unmap and protect less often: reuse buffers, or raise the allocator's mmap and trim thresholds."},
    {FINDING_KERNEL_LOCK, "inode lock", "wait for the kernel's lock on one file or directory", ": ",
     "Writes to one file, and changes to one directory, go one at a time. Spread them over several."},
    {FINDING_KERNEL_LOCK, "file offset lock", "wait for a shared descriptor's offset", ": ",
     "Use pread and pwrite, or open the file once for each thread."},
    {FINDING_KERNEL_LOCK, "userfaultfd", "wait for a userfaultfd handler to supply a page", NULL,
     "Look at the thread or process that serves the faults."},
    {FINDING_KERNEL_LOCK, "page migration", "wait for pages that the kernel is moving", NULL,
     "Compaction for huge pages or NUMA balancing moves them: see compact_ and numa_ in /proc/vmstat."},
    {FINDING_KERNEL_LOCK, NULL, "wait for a lock in the kernel", " on ",
     "The wait channel names the kernel function; as root, the thread's detail shows its kernel stack."},
    {FINDING_FILE_LOCK, NULL, "wait for a file lock", " on ",
     "See why the holder keeps it: watch that process. lslocks lists all holders."},
    {FINDING_DISK_IO, "fsync", "wait for storage to flush", " ",
     "Flush less often, for instance once for a group of writes. iostat -x shows whether the device is slow."},
    {FINDING_DISK_IO, "dirty page throttling", "are throttled for writing faster than storage takes it", ", to ",
     "Write less, or to a faster device. iostat -x shows its rate; vm.dirty_bytes sets how much may be pending."},
    {FINDING_DISK_IO, "page fault", "wait for mapped pages to be read from storage", NULL,
     "What it maps is not in the page cache. Give it more memory, or read ahead with madvise."},
    {FINDING_DISK_IO, "NFS server", "wait for an NFS server", " for ",
     "Check the server and the network: nfsiostat, and dmesg for \"not responding\"."},
    {FINDING_DISK_IO, "FUSE daemon", "wait for a FUSE file system's daemon", " for ",
     "Watch the daemon behind that mount: it is slow or stuck."},
    {FINDING_DISK_IO, "file system journal", "wait for the file system's journal", " for ",
     "Some process's fsync or flood of metadata keeps the journal busy: see iotop and iostat -x."},
    {FINDING_DISK_IO, NULL, "wait for storage", " for ",
     "iostat -x shows whether the device is at its limit. If not, keep more requests in flight, or make them larger."},
    {FINDING_MEMORY_PRESSURE, "memory.high throttling", "are throttled for passing the cgroup's memory.high", NULL,
     "Raise memory.high, or use less memory. memory.events counts how often it is passed."},
    {FINDING_MEMORY_PRESSURE, "swap", "wait for their memory to come back from swap", NULL,
     "It needs more memory than it has: check free and the cgroup's memory.max."},
    {FINDING_MEMORY_PRESSURE, NULL, "wait for the kernel to free memory", NULL,
     "Memory is short: check free, the cgroup's memory.max and /proc/pressure/memory."},
    {FINDING_PIPE_FULL, "terminal output", "wait for a slow or stopped terminal", ", ",
     "Send the output to a file, or press Ctrl-Q in that terminal."},
    {FINDING_PIPE_FULL, "message queue full", "wait for room in a message queue", NULL,
     "The receiver sets the pace: watch it."},
    {FINDING_PIPE_FULL, NULL, "wait to write to a full pipe", ", read by ",
     "The reader sets the pace: watch it, or check that anything reads at all."},
    {FINDING_INPUT_WAIT, NULL, "wait for input from a pipe", ", written by ",
     "The writer sets the pace: watch it. If no input is due, this is only idleness."},
    {FINDING_NETWORK_WAIT, "connect", "wait for a connection to be accepted", " by ",
     "The peer is down, filtered or has a full backlog: check with ss and from the other side."},
    {FINDING_NETWORK_WAIT, "connect or write", "wait for a peer to accept a connection or take their data", ": ",
     "ss -ti tells which: SYN-SENT if the peer is down or filtered, a full send queue if it reads slowly."},
    {FINDING_NETWORK_WAIT, "socket write", "wait for a peer to take their data", ": ",
     "The peer reads slowly, or the path is slow: ss -ti shows the window and retransmissions."},
    {FINDING_NETWORK_WAIT, NULL, "wait for an answer", " from ",
     "Look at that server; ss -ti shows whether the network is at fault. A subscriber with nothing due looks the same."},
    {FINDING_STOPPED, "stopped by a tracer", "are stopped by a debugger", NULL,
     "TracerPid in /proc/PID/status names it. Continue there, or detach."},
    {FINDING_STOPPED, "frozen", "are frozen", NULL,
     "Its cgroup is frozen: docker unpause, or write 0 to cgroup.freeze."},
    {FINDING_STOPPED, NULL, "are stopped by a signal", NULL, "kill -CONT, or fg in its shell, lets it go on."},
    /* clang-format on */
};

/* The waits that one finding is about. */
struct wait_group {
    bool (*takes)(const struct builder *builder, const struct wait_row *wait,
                  enum finding_kind kind);
    enum finding_kind kind;
    double threads;
    const struct wait_row *top;
    bool has_aggregate;
    code_site_list calls, targets;
};

static const char *target_of(const struct wait_row *wait)
{
    return wait->aggregate ? wait->example : wait->target;
}

static void gather(const struct builder *builder, struct wait_group *group)
{
    struct indexes calls = {0}, targets = {0};
    VEC_EACH (entry, builder->summary->waits) {
        const struct wait_row *wait = *entry;
        if (!group->takes(builder, wait, group->kind))
            continue;
        group->threads += wait->mean_threads;
        group->top =
            !group->top || wait->mean_threads > group->top->mean_threads * 1.01 ? wait : group->top;
        const char *call = wait->syscall ? wait->syscall
                           : wait->wchan ? wait->wchan
                                         : wait->verdict.reason;
        code_sites_add(&group->calls, &calls, hash_text(0, call),
                       (struct code_site){NULL, call, wait->mean_threads});
        group->has_aggregate |= wait->aggregate;
        if (wait->target)
            code_sites_add(&group->targets, &targets, hash_text(0, wait->target),
                           (struct code_site){0});
    }
    code_sites_sort(&group->calls);
    indexes_free(&calls);
    indexes_free(&targets);
}

/* Adds the finding, with its threads and its evidence. */
static struct finding *raise_group(struct builder *builder, const struct wait_group *group)
{
    enum { CALLS_LISTED = 3 };
    struct finding *finding = finding_add(builder, group->kind, 0, group->threads);
    code_site_list sites = {0};
    struct indexes index = {0};
    double with_site = 0;
    VEC_EACH (row, builder->summary->threads) {
        double threads = 0;
        STACK_TIME_EACH (stack_time, row) {
            if (!stack_time->wait || !group->takes(builder, stack_time->wait, group->kind))
                continue;
            threads += stack_time->mean_threads;
            const struct frame *site = stack_site(stack_time->stack);
            with_site += site ? stack_time->mean_threads : 0;
            if (site)
                code_sites_add(&sites, &index, site->key,
                               (struct code_site){site, site->module, stack_time->mean_threads});
        }
        if (threads > 0)
            VEC_PUSH(finding->tids, row->tid);
    }
    code_sites_sort(&sites);
    finding->wait = group->top->key;
    finding->subject = target_of(group->top);
    const char *text = "Mean threads:";
    for (size_t i = 0; i < group->calls.len && i < CALLS_LISTED; i++)
        text = SAY(builder, "%s%s %.1f in %s", text, i ? "," : "", group->calls.at[i].mean_threads,
                   group->calls.at[i].name);
    if (group->top->wchan && group->top->syscall)
        text = SAY(builder, "%s; the main wait channel is %s", text, group->top->wchan);
    if (sites.len && group->kind != FINDING_STOPPED) {
        /* A copy of a stack queues for mmap_lock too, behind the thread that it is for. */
        const char *site = frame_label(sites.at->frame, &builder->summary->arena);
        text = with_site < group->threads / 2
                   ? SAY(builder, "%s. Few stacks were caught; the commonest is in %s", text, site)
                   : SAY(builder, "%s. %.1f wait in %s", text, sites.at->mean_threads, site);
    }
    finding->evidence = SAY(builder, "%s.", text);
    VEC_FREE(sites);
    indexes_free(&index);
    return finding;
}

static void free_group(struct wait_group *group)
{
    VEC_FREE(group->calls);
    VEC_FREE(group->targets);
}

/* What a process under watch is doing, and so on down a pipeline: ", which is busy in compress". */
static const char *follow_peer(struct builder *builder, const struct wait_row *wait)
{
    struct summary *summary = builder->summary;
    const char *text = "";
    for (int hop = 0; hop < MAX_HOPS && wait->peer; hop++) {
        const struct thread_row *top = NULL;
        VEC_EACH (row, summary->threads)
            if (row->pid == wait->peer && (!top || thread_row_rank(row) < thread_row_rank(top)))
                top = row;
        if (!top || (wait->target && strcmp(wait->target, "this process") == 0))
            break;
        const struct wait_row *next = thread_row_wait(top);
        if (!next || top->shares[STATE_RUNNING] + top->shares[STATE_RUNNABLE] >= BUSY_PEER) {
            code_site_list code_sites = code_sites_hottest(summary, top, NULL);
            const char *function =
                code_sites_leader(&code_sites, top->shares[STATE_RUNNING] * top->mean_threads);
            VEC_FREE(code_sites);
            return SAY(builder, "%s, which is busy%s%s", text, function ? " in " : "",
                       function ? function : "");
        }
        if (!next->peer || next->verdict.finding != wait->verdict.finding)
            return SAY(builder, "%s, which waits in %s%s%s", text, next->verdict.reason,
                       next->target ? " for " : "", next->target ? next->target : "");
        text = SAY(builder, "%s, which waits for %s", text, target_of(next));
        wait = next;
    }
    return text;
}

/* A pipe that is not standard input may be how a process is given work, or how it wakes itself. It
 * holds things up if the process is short of work and the pipe comes from outside. */
static bool holds_up(const struct builder *builder, const struct wait_row *wait,
                     enum finding_kind kind)
{
    if (wait->verdict.finding != kind)
        return false;
    if (wait->verdict.idle == IDLE_NO)
        return true;
    const struct summary *summary = builder->summary;
    bool outside = wait->peer;
    VEC_EACH (process, summary->processes)
        outside &= process->pid != wait->peer;
    return kind == FINDING_INPUT_WAIT && outside && summary->states[STATE_RUNNING] < BUSY_PEER;
}

static void find_kind(struct builder *builder, enum finding_kind kind)
{
    struct wait_group group = {holds_up, kind};
    gather(builder, &group);
    if (group.top && finding_holds(builder, kind, 0, group.threads, MIN_HELD_UP)) {
        const struct wait_row *top = group.top;
        const struct wording *words = wordings;
        while (words->kind != kind ||
               (words->reason && strcmp(words->reason, top->verdict.reason) != 0))
            words++;
        struct finding *finding = raise_group(builder, &group);
        const char *text = SAY(builder, "%.1f threads %s", group.threads, words->verb);
        const char *target = words->before ? target_of(top) : NULL;
        if (target)
            text = SAY(builder, "%s%s%s%s", text, words->before, target, follow_peer(builder, top));
        else if (top->syscall && kind != FINDING_STOPPED)
            text = SAY(builder, "%s, mostly in %s", text, group.calls.at->name);
        if (target && group.has_aggregate)
            text = SAY(builder, "%s, and many others", text);
        else if (target && group.targets.len > 1)
            text = SAY(builder, "%s, and %zu other%s", text, group.targets.len - 1,
                       text_plural((double)group.targets.len - 1));
        finding->summary = text;
        finding->advice = words->advice;
    }
    free_group(&group);
}

void find_slow_waits(struct builder *builder)
{
    ARRAY_EACH (words, wordings)
        if (!words->reason)
            find_kind(builder, words->kind);
}

static bool is_unclear(const struct builder *builder, const struct wait_row *wait,
                       enum finding_kind kind)
{
    const struct verdict *verdict = &wait->verdict;
    if (kind == FINDING_FUTEX_WAIT || verdict->finding == FINDING_FUTEX_WAIT)
        return verdict->finding == kind;
    if (verdict->idle == IDLE_NO)
        return !verdict->finding || verdict->finding == FINDING_UNKNOWN_WAIT;
    return verdict->idle == IDLE_UNKNOWN && !holds_up(builder, wait, FINDING_INPUT_WAIT);
}

static const char *how_to_find_out(const struct summary *summary)
{
    if (summary->missing_sources & MISSING_SYSCALL_OWNER)
        return "Run threadtop with sudo to find out.";
    if (summary->missing_sources & MISSING_SYSCALL_PTRACE)
        return "Run threadtop with sudo, or start the program with threadtop -- CMD, to find out.";
    if (summary->missing_sources & (MISSING_STALLED | MISSING_SYMBOLS))
        return "The look at them has not come back yet: watch for longer.";
    return "Their stacks show what they wait in.";
}

static const char *where_of(struct builder *builder, const struct wait_group *group)
{
    const struct wait_row *top = group->top;
    const char *place = top->verdict.state != STATE_UNKNOWN ? top->verdict.reason : top->wchan;
    if (group->kind == FINDING_FUTEX_WAIT)
        return "sit in futexes";
    bool mixed = group->calls.len > 1 && group->calls.at[1].mean_threads >= MIN_HELD_UP;
    return place ? SAY(builder, "wait in %s%s", place, mixed ? " and elsewhere" : "")
                 : "are blocked";
}

void find_unclear_waits(struct builder *builder)
{
    const struct summary *summary = builder->summary;
    bool hidden = summary->missing_sources & (MISSING_SYSCALL_OWNER | MISSING_SYSCALL_PTRACE);
    for (enum finding_kind kind = FINDING_FUTEX_WAIT; kind <= FINDING_UNKNOWN_WAIT; kind++) {
        struct wait_group group = {is_unclear, kind};
        gather(builder, &group);
        if (group.top && finding_holds(builder, kind, 0, group.threads, MIN_UNCLEAR)) {
            const struct wait_row *top = group.top;
            struct finding *finding = raise_group(builder, &group);
            finding->summary =
                SAY(builder, "%.1f threads %s; %s", group.threads, where_of(builder, &group),
                    top->verdict.idle == IDLE_NO ? "cannot tell what for"
                    : hidden ? "permissions hide whether they are idle or held up"
                             : "cannot tell whether they are idle or held up");
            finding->advice = how_to_find_out(summary);
            if (top->in_gap) {
                finding->summary = SAY(
                    builder,
                    "No samples were taken for %.1f s; cannot tell what %.1f threads waited for",
                    summary->gap_seconds, group.threads);
                finding->advice = "Look at the time before or after the gap, or watch again.";
            }
        }
        free_group(&group);
    }
}
