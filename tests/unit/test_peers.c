/* Peers, paths and children, with the test's own process as the waiter. */
#include "unit.h"

#include "os/file_locks.h"
#include "threadtop/os/awaited_child.h"
#include "threadtop/os/descriptor.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A child that keeps our descriptors, with `as_stdout` moved to 1 unless it is -1. */
static pid_t start_child(int as_stdout)
{
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    pid_t pid = fork();
    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (as_stdout >= 0)
            dup2(as_stdout, STDOUT_FILENO);
        close(ready[1]);
        for (;;)
            pause();
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &(char){0}, 1), 0);
    close(ready[0]);
    return pid;
}

static void end_child(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

static struct descriptor own(int fd)
{
    return (struct descriptor){.pid = getpid(), .tid = gettid(), .fd = fd, .lasting = true};
}

static struct resource describe_anew(int fd)
{
    struct descriptor_cache cache = {0};
    struct descriptor_info info;
    descriptor_describe(&cache, own(fd), &info);
    descriptor_cache_free(&cache);
    return info.resource;
}

TEST(of_several_writers_the_one_with_the_pipe_as_its_output_is_chosen)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t before = start_child(-1), writer = start_child(ends[1]), after = start_child(-1);
    close(ends[1]);
    struct related_task peer = describe_anew(ends[0]).peer;
    assert_int_equal(task_process(peer.task), writer);
    assert_int_equal(peer.role, ROLE_WRITES);
    assert_false(peer.certain);
    end_child(before);
    end_child(writer);
    end_child(after);
    close(ends[0]);
}

static pid_t awaited_by(int number, int first, int second)
{
    target_list targets = {0};
    struct call call = {.status = CALL_INSIDE,
                        .abi = ABI_X86_64,
                        .number = number,
                        .args = {(uint64_t)first, (uint64_t)second}};
    struct resource child = awaited_child(target_for(&targets, getpid(), gettid(), 0, true), &call);
    target_free_all(&targets);
    assert_int_equal(child.kind, RESOURCE_CHILD);
    return task_process(child.peer.task);
}

TEST(one_of_several_children_is_the_peer_only_if_the_call_names_it)
{
    enum { WAIT4 = 61, WAITID = 247 };
    pid_t first = start_child(-1), second = start_child(-1);
    assert_int_equal(awaited_by(WAIT4, -1, 0), 0);
    assert_int_equal(awaited_by(WAITID, P_ALL, first), 0);
    assert_int_equal(awaited_by(WAIT4, first, 0), first);
    assert_int_equal(awaited_by(WAITID, P_PID, second), second);
    end_child(first);
    end_child(second);
}

TEST(a_relative_path_is_made_absolute_by_its_text)
{
    static const char *const examples[][2] = {
        {"no/such/file", "/usr/lib/no/such/file"},
        {"./a", "/usr/lib/a"},
        {"..//.././../a", "/a"},
        {"../..", "/"},
        {"a/../b", "/usr/lib/a/../b"}, /* `a` may be a symbolic link */
        {"...", "/usr/lib/..."},
        {"", "/usr/lib"},
        {"/etc/a", "/etc/a"},
    };
    struct descriptor_cache cache = {0};
    struct descriptor_info info;
    struct descriptor directory = own(open("/usr/lib", O_PATH | O_CLOEXEC));
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        descriptor_describe_path(&cache, directory, examples[i][0], &info);
        assert_string_equal(info.name, examples[i][1]);
    }
    directory.lasting = false;
    descriptor_describe_path(&cache, directory, "/proc/version", &info);
    assert_string_equal(info.name, "");
    close(directory.fd);
    descriptor_describe_path(&cache, own(directory.fd), "a", &info);
    assert_int_equal(info.resource.kind, RESOURCE_NONE);
    descriptor_cache_free(&cache);
}

TEST(a_file_locks_holder_is_certain_unless_the_process_waits_for_several)
{
    FILE *file = tmpfile();
    fputs("1: FLOCK  ADVISORY  WRITE 10 08:01:500 0 EOF\n"
          "1: -> FLOCK  ADVISORY  WRITE 11 08:01:500 0 EOF\n"
          "1:  -> FLOCK  ADVISORY  WRITE 12 08:01:500 0 EOF\n"
          "2: POSIX  ADVISORY  WRITE 20 08:01:600 0 9\n"
          "2: -> POSIX  ADVISORY  WRITE 22 08:01:600 0 9\n"
          "3: POSIX  ADVISORY  WRITE 21 08:01:600 10 19\n"
          "3: -> POSIX  ADVISORY  WRITE 22 08:01:600 10 19\n"
          "4: OFDLCK ADVISORY  WRITE -1 08:01:700 0 EOF\n"
          "4: -> POSIX  ADVISORY  WRITE 30 08:01:700 0 EOF\n"
          "5: cut short\n",
          file);
    fflush(file);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    struct file_locks locks = {0};
    file_locks_read(&locks, path);
    assert_int_equal(task_process(file_locks_holder(&locks, 12, 500).task), 10);
    assert_true(file_locks_holder(&locks, 12, 500).certain);
    assert_int_equal(task_process(file_locks_holder(&locks, 22, 600).task), 20);
    assert_false(file_locks_holder(&locks, 22, 600).certain);
    assert_int_equal(file_locks_holder(&locks, 30, 700).task.kind, TASK_NONE);
    assert_int_equal(file_locks_holder(&locks, 12, 600).task.kind, TASK_NONE);
    file_locks_free(&locks);
    fclose(file);
}

/* Many processes wait on the read end, and only the test has the write end. The first look-up scans
 * them all. If each of the others did too, the cost would be quadratic. */
static void assert_readers_share_one_search(int read_end, int write_end)
{
    enum { READERS = 150, MAX_COST_RATIO = 6 };
    pid_t readers[READERS];
    int closed[2];
    assert_int_equal(pipe(closed), 0);
    ARRAY_EACH (reader, readers) {
        *reader = fork();
        assert_true(*reader >= 0);
        if (!*reader) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            close(write_end);
            close(closed[1]);
            for (;;)
                pause();
        }
    }
    close(closed[1]);
    assert_int_equal(read(closed[0], &(char){0}, 1), 0);
    close(closed[0]);

    struct descriptor_cache cache = {0};
    struct descriptor_info info;
    nanos began = clock_read(CLOCK_THREAD_CPUTIME_ID), first = 0;
    for (size_t i = READERS; i-- > 0;) {
        struct descriptor reader = {.pid = readers[i], .tid = readers[i], .fd = read_end};
        descriptor_describe(&cache, reader, &info);
        first = first ? first : clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    }
    nanos all = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    descriptor_cache_free(&cache);
    ARRAY_EACH (reader, readers)
        end_child(*reader);
    close(read_end);
    close(write_end);
    assert_int_equal(info.resource.kind, RESOURCE_PIPE);
    assert_in_range(all, first, MAX_COST_RATIO * first);
}

TEST(the_readers_of_one_pipe_share_one_search)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_readers_share_one_search(ends[0], ends[1]);
}

TEST(the_readers_of_one_fifo_share_one_search)
{
    char dir[] = "/tmp/threadtop-XXXXXX", path[64];
    assert_non_null(mkdtemp(dir));
    snprintf(path, sizeof path, "%s/fifo", dir);
    assert_int_equal(mkfifo(path, 0600), 0);
    int write_end = open(path, O_RDWR), read_end = open(path, O_RDONLY);
    unlink(path);
    rmdir(dir);
    assert_readers_share_one_search(read_end, write_end);
}
