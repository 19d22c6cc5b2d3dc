/* Threads and processes that come, go and change. */
#include "workload.h"

#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static void live_briefly(int index)
{
    burn(0.001);
}

static void churn(int index)
{
    for (;;)
        pthread_join(start_thread("brief", 0, live_briefly), NULL);
}

static void do_nothing(int index)
{
}

static void storm(int index)
{
    for (;;)
        pthread_join(start_thread("brief", 0, do_nothing), NULL);
}

static void end_main_thread(int count)
{
    announce();
    pthread_exit(NULL);
}

static void exec_spinner(int index)
{
    nap(0.7);
    must(execl("/proc/self/exe", "workload", "spin", (char *)NULL), "exec");
}

static void pause_for(int milliseconds)
{
    nap(milliseconds / 1000.0);
}

static sem_t cue;

static void give_cue(int number)
{
    sem_post(&cue); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it is async-signal-safe */
}

static void await_cue(int count)
{
    sem_init(&cue, 0, 0);
    signal(SIGUSR1, give_cue);
    announce();
    while (sem_wait(&cue) < 0)
        continue;
}

static void end_after(int milliseconds)
{
    announce();
    pause_for(milliseconds);
    exit(0);
}

static VISIBLE void parse_config(int milliseconds)
{
    for (double end = now_seconds() + milliseconds / 1000.0; now_seconds() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static void forbid_dumps(int count)
{
    must(prctl(PR_SET_DUMPABLE, 0), "PR_SET_DUMPABLE");
}

static const char *const odd_names[] = {
    "a) R 1 (b",         "two\nlines",      "",
    "\033[2J\033]0;x\a", "\302\23331m\233", "%s%n%s%n",
    "a;b \"c\" \\",      "日本語の名前",    "ab日本語の名",
};

static void take_odd_name(int index)
{
    prctl(PR_SET_NAME, odd_names[(size_t)index % (sizeof odd_names / sizeof *odd_names)]);
    park();
}

static void fill_memory(int index)
{
    static void *_Atomic pages;
    for (void **page; (page = malloc(4096)); pages = page)
        *page = pages;
}

const struct part life_parts[] = {
    {"grow", 2, NULL, fill_memory, "take memory without end: run it under a limit"},
    {"churn", 1, NULL, churn, "starts threads of 1 ms, back to back"},
    {"storm", 2, NULL, storm, "starts empty threads as fast as it can"},
    {"mainexit", 0, end_main_thread, NULL, "ends the main thread; goes last"},
    {"exec", 1, NULL, exec_spinner, "execs `workload spin` after 0.7 s"},
    {"wait", 1000, pause_for, NULL, "lets COUNT ms pass before the next part"},
    {"cue", 0, await_cue, NULL, "prints ready, and waits for SIGUSR1 before the next part"},
    {"work", 1000, parse_config, NULL, "keeps the main thread busy for COUNT ms"},
    {"exit", 1000, end_after, NULL, "exits after COUNT ms"},
    {"nodump", 0, forbid_dumps, NULL, "makes the process not dumpable"},
    {"names", sizeof odd_names / sizeof *odd_names, NULL, take_odd_name, "have awkward names"},
    {0},
};
