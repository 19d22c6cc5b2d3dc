/* Usage: workload PART[:COUNT]... It prints "ready" when all the threads are started. */
#include "workload.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { STACK_SIZE = 256 * 1024 };

static const struct part *const groups[] = {cpu_parts,     lock_parts,    io_parts,
                                            life_parts,    timed_parts,   trap_parts,
                                            elusive_parts, storage_parts, NULL};

long must(long result, const char *what)
{
    if (result < 0) {
        perror(what);
        exit(1);
    }
    return result;
}

static double read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

double now_seconds(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double thread_seconds(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

VISIBLE void burn(double seconds)
{
    double end = thread_seconds() + seconds;
    do {
        for (volatile int i = 0; i < 30000; i++)
            continue;
    } while (thread_seconds() < end);
}

void nap(double seconds)
{
    long whole = (long)seconds;
    if (seconds > 0)
        nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

void announce(void)
{
    puts("ready");
    fflush(stdout);
}

void park(void)
{
    for (;;)
        pause();
}

void pin_to_one_cpu(void)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(sched_getcpu(), &set);
    must(sched_setaffinity(0, sizeof set, &set), "sched_setaffinity");
}

struct start {
    char name[16];
    int index;
    void (*run)(int index);
};

static void *thread_main(void *argument)
{
    struct start *start = argument;
    prctl(PR_SET_NAME, start->name);
    start->run(start->index);
    free(start);
    return NULL;
}

pthread_t start_thread(const char *name, int index, void (*run)(int index))
{
    struct start *start = malloc(sizeof *start);
    if (!start)
        abort();
    *start = (struct start){.index = index, .run = run};
    snprintf(start->name, sizeof start->name, "%.9s-%u", name, (unsigned)index % 100000);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_t thread;
    must(-pthread_create(&thread, &attributes, thread_main, start), "pthread_create");
    pthread_attr_destroy(&attributes);
    return thread;
}

static bool start_part(const char *word)
{
    size_t len = strcspn(word, ":");
    for (const struct part *const *group = groups; *group; group++) {
        for (const struct part *part = *group; part->name; part++) {
            if (strlen(part->name) != len || strncmp(part->name, word, len) != 0)
                continue;
            int count = word[len] ? (int)strtol(word + len + 1, NULL, 10) : part->count;
            if (part->prepare)
                part->prepare(count);
            for (int i = 0; part->run && i < count; i++)
                start_thread(part->name, i, part->run);
            return true;
        }
    }
    return false;
}

static int list_parts(void)
{
    fputs("Usage: workload PART[:COUNT]...\n", stderr);
    for (const struct part *const *group = groups; *group; group++)
        for (const struct part *part = *group; part->name; part++)
            fprintf(stderr, "  %-12s %s\n", part->name, part->help);
    return 2;
}

int main(int argc, char **argv)
{
    /* Die with the parent, and let threadtop inspect this process even under Yama. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!getenv("WORKLOAD_PRIVATE"))
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (int i = 1; i < argc; i++)
        if (!start_part(argv[i]))
            return list_parts();
    if (argc < 2)
        return list_parts();
    announce();
    park();
}
