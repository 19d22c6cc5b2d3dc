#include "threadtop/report/missing.h"

#include "jit_hint.h"
#include "threadtop/analysis/unnamed_code.h"

#include <string.h>

static const struct {
    enum missing_source source;
    struct missing missing;
} sources[] = {
    {MISSING_SYSCALL_OWNER,
     {"syscall", "the process is another user's, or is not dumpable; run threadtop with sudo",
      "No wait channels, locks or stacks: not your process, or not dumpable", true}},
    {MISSING_SYSCALL_PTRACE,
     {"syscall",
      "kernel.yama.ptrace_scope or a security module forbids it; run threadtop with sudo, or "
      "start the program with threadtop -- CMD",
      "No locks or stacks: ptrace is restricted", true}},
    {MISSING_SYSCALL_ABSENT,
     {"syscall", "this kernel has no /proc/PID/syscall",
      "No locks or stacks: this kernel has no /proc/PID/syscall"}},
    {MISSING_WCHAN,
     {"wchan",
      "it reads 0, as it does for another user's process and on some kernels before 5.16; run "
      "threadtop with sudo",
      "No wait channels: this kernel gives them only to root", true}},
    {MISSING_SCHEDSTAT,
     {"schedstat",
      "this kernel has no CONFIG_SCHED_INFO, so times come from stat, in clock ticks, and "
      "runnable time is estimated from samples",
      "Times are coarse: this kernel has no schedstat"}},
    {MISSING_STALLED,
     {"memory",
      "a look at a lock or descriptor has not come back; the process's memory map is probably "
      "locked, or a file server is not answering",
      "Locks and files may go unnamed: a look at the process is not coming back"}},
    {MISSING_GOROUTINES,
     {"goroutines",
      "this version or build of Go cannot be read, so waits for a sync.Mutex, a channel or the "
      "network cannot be seen; use Go's own block and mutex profiles",
      "The waits of goroutines cannot be seen; use pprof"}},
    {MISSING_JAVA,
     {"java",
      "this version or build of the JVM cannot be read, so stacks are native, and a "
      "java.util.concurrent lock looks like an idle pool; use jstack",
      "No Java frames or locks: this JVM cannot be read; use jstack"}},
    {MISSING_PYTHON,
     {"python",
      "this version or build of Python cannot be read, so stacks are native, and a threading.Lock "
      "looks like an empty queue; use py-spy or faulthandler",
      "No Python frames or locks: this interpreter cannot be read"}},
    {MISSING_VIRTUAL_THREADS,
     {"virtual_threads",
      "a virtual thread that waits is on no thread, unless it is pinned, so its stack and its wait "
      "cannot be seen; jcmd PID Thread.dump_to_file lists them",
      "Virtual threads that wait cannot be seen; use jcmd Thread.dump_to_file"}},
    {MISSING_SYMBOLS,
     {"stacks",
      "symbols are still loading, or the process's memory map is locked; watch for longer",
      "Stacks are late: symbols are loading, or the memory map is locked"}},
    {MISSING_FILES,
     {"files",
      "its executable or a library is on a mount that does not answer, so names and stacks may "
      "be lacking",
      "Names may be lacking: its files are on a mount that does not answer"}},
    {MISSING_DEBUG_INFO,
     {"debug_info",
      "there is more than the limit, so some code is named from its symbol table alone, without "
      "lines or inlined calls",
      "Some code has no line numbers: its debug information is past the limit"}},
    {MISSING_PERF_RINGS,
     {"perf_rings",
      "the limit on locked memory leaves no room for perf events, so running threads have no "
      "stacks; raise ulimit -l or kernel.perf_event_mlock_kb, or use sudo",
      "No hot functions: ulimit -l leaves no room for perf events", true}},
    {MISSING_PERF,
     {"perf",
      "perf_event_open is refused, so running threads have no stacks; use sudo, or set "
      "kernel.perf_event_paranoid to 2 (in a container, allow the call)",
      "No hot functions: perf events are refused", true}},
};

missing_list missing_of_sources(unsigned missing_sources)
{
    missing_list list = {0};
    ARRAY_EACH (row, sources)
        if (missing_sources & row->source)
            VEC_PUSH(list, row->missing);
    return list;
}

/* " (only for pid 12, and 3 more)" if only some of the processes lack the source; else "". */
static const char *name_processes(const struct summary *summary, enum missing_source source,
                                  struct arena *arena)
{
    const struct process_row *first = NULL;
    size_t count = 0;
    bool all = true;
    VEC_EACH (process, summary->processes) {
        bool lacks = process->missing_sources & source;
        first = !first && lacks ? process : first;
        count += lacks;
        all &= lacks || process->exited;
    }
    if (!first || all)
        return "";
    const char *more = count > 1 ? arena_printf(arena, ", and %zu more", count - 1) : "";
    return arena_printf(arena, " (only for pid %d%s)", first->pid, more);
}

missing_list missing_of_summary(const struct summary *summary, struct arena *arena)
{
    missing_list list = {0};
    if (summary->gap_seconds > 0)
        VEC_PUSH(
            list,
            (struct missing){
                .source = "samples",
                .why = arena_printf(arena,
                                    "none were taken for %.1f s, as when threadtop itself is "
                                    "stopped or starved. CPU times are still exact; the waits of "
                                    "threads that ran meanwhile count as unknown",
                                    summary->gap_seconds),
                .brief = arena_printf(
                    arena,
                    "No samples for %.1f s: the waits of threads that ran meanwhile are unknown",
                    summary->gap_seconds)});
    ARRAY_EACH (row, sources) {
        if (!(summary->missing_sources & row->source))
            continue;
        struct missing missing = row->missing;
        missing.why =
            arena_printf(arena, "%s%s", missing.why, name_processes(summary, row->source, arena));
        VEC_PUSH(list, missing);
    }
    if (summary->cut_short)
        VEC_PUSH(list,
                 (struct missing){
                     .source = "recording",
                     .why = summary->cut_short,
                     .brief = "The recording stops short or is damaged; all before that is here"});
    return list;
}

const char *missing_command(const struct summary *summary, const char *program, struct arena *arena)
{
    const char *pids = NULL;
    VEC_EACH (process, summary->processes)
        if (process->root)
            pids = arena_printf(arena, "%s%s%d", pids ? pids : "", pids ? "," : "", process->pid);
    return arena_printf(arena, "sudo %s -p %s%s", program ? program : "threadtop",
                        pids ? pids : "PID",
                        summary->children == CHILDREN_REQUESTED ? " --children" : "");
}

static const char *advise_on_package(const char *package, struct arena *arena)
{
    static const char tools[] =
        "(on Debian, find-dbgsym-packages; on Fedora, dnf debuginfo-install)";
    if (!package)
        return arena_printf(
            arena, "install its debug package %s, or run a build that is not stripped", tools);
    const char *suffix = strrchr(package, '-');
    if (suffix && strcmp(suffix, DEBUG_PACKAGE_SUFFIX) == 0)
        return arena_printf(arena, "install %s, from the distribution's debug archive", package);
    return arena_printf(arena, "it is built from %s; install its debug package %s", package, tools);
}

missing_list missing_in_full(const struct summary *summary, struct arena *arena)
{
    missing_list list = missing_of_summary(summary, arena);
    const char *hint = jit_hint(summary);
    if (hint)
        VEC_PUSH(list, (struct missing){.source = "perf_map", .why = hint});
    /* The symbols may be there, and out of reach. */
    if (summary->missing_sources & (MISSING_FILES | MISSING_DEBUG_INFO))
        return list;
    const struct frame *frame = unnamed_code_largest(summary);
    if (frame)
        VEC_PUSH(list,
                 (struct missing){
                     .source = "symbols",
                     .why = arena_printf(arena, "%s has no symbols for the code that matters: %s",
                                         frame->module, advise_on_package(frame->package, arena))});
    return list;
}
