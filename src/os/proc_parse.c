#include "threadtop/os/proc_parse.h"

#include "threadtop/base/file.h"

#include <ctype.h>
#include <string.h>
#include <sys/wait.h>

/* Field numbers as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_PPID = 4,
    STAT_FLAGS = 9,
    STAT_CMINFLT = 11,
    STAT_UTIME = 14,
    STAT_STIME = 15,
    STAT_CUTIME = 16,
    STAT_CSTIME = 17,
    STAT_STARTTIME = 22,
    STAT_VSIZE = 23,
    STAT_STARTSTACK = 28,
    STAT_SIGIGNORE = 33,
    STAT_SIGCATCH = 34,
    STAT_WCHAN = 35,
    STAT_EXIT_SIGNAL = 38,
    STAT_PROCESSOR = 39,
    STAT_EXIT_CODE = 52,
    SYSCALL_ARGS = 6,
};

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
/* Those by which a daemon is told what to do. Not SIGINT: CPython always catches it. */
#define COMMAND_SIGNALS                                                                            \
    (SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGUSR2) |        \
     SIGNAL_BIT(SIGALRM))

static const char *skip_char(const char *text, char skipped)
{
    return *text == skipped ? text + 1 : text;
}

/* Takes one field off *text and returns its leading digits; sscanf would cost more than the read.
 */
static bool take_decimal(const char **text, uint64_t *value)
{
    const char *at = skip_char(skip_char(*text, ' '), '-');
    if (*at < '0' || *at > '9')
        return false;
    for (*value = 0; *at >= '0' && *at <= '9'; at++)
        *value = *value * 10 + (uint64_t)(*at - '0');
    *text = at;
    return true;
}

bool parse_stat(const char *text, struct task_stat *stat)
{
    /* The name is raw and may hold ") " or a newline, so only the last ')' ends it. */
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ' || !isalpha((unsigned char)close[2]))
        return false;

    uint64_t fields[STAT_PROCESSOR + 1];
    const char *at = close + 3;
    bool no_exit_signal = false;
    for (int field = STAT_STATE + 1; field <= STAT_PROCESSOR; field++) {
        no_exit_signal |= field == STAT_EXIT_SIGNAL && strncmp(at, " -", 2) == 0;
        if (!take_decimal(&at, &fields[field]))
            return false;
    }

    *stat = (struct task_stat){
        .letter = close[2],
        .parent = (pid_t)(fields[STAT_PPID] & INT32_MAX),
        .exit_signal = no_exit_signal ? -1 : (int)(fields[STAT_EXIT_SIGNAL] & INT8_MAX),
        .children_ticks = fields[STAT_CUTIME] + fields[STAT_CSTIME],
        .children_faults = fields[STAT_CMINFLT],
        .user_ticks = fields[STAT_UTIME],
        .system_ticks = fields[STAT_STIME],
        .started = fields[STAT_STARTTIME],
        .has_memory = fields[STAT_VSIZE] != 0,
        .stack_start = fields[STAT_STARTSTACK],
        .has_wchan = fields[STAT_WCHAN] != 0,
        .kernel_thread = fields[STAT_FLAGS] & TASK_FLAG_KTHREAD,
        .dumping_core = fields[STAT_FLAGS] & TASK_FLAG_DUMPCORE,
        .ignores_sigchld = fields[STAT_SIGIGNORE] >> (SIGCHLD - 1) & 1,
        .catches_signals = fields[STAT_SIGCATCH] & COMMAND_SIGNALS,
        .cpu = (int)(fields[STAT_PROCESSOR] & INT16_MAX),
    };
    size_t len = (size_t)(close - open - 1);
    memcpy(stat->name, open + 1, len < NAME_SIZE ? len : NAME_SIZE - 1);
    return true;
}

int parse_fatal_signal(const char *text)
{
    const char *at = strrchr(text, ')');
    if (!at || !at[1] || !at[2])
        return 0;
    at += strlen(") S");
    uint64_t value = 0;
    for (int field = STAT_STATE + 1; field <= STAT_EXIT_CODE; field++)
        if (!take_decimal(&at, &value))
            return 0;
    return WTERMSIG(value);
}

bool parse_schedstat(const char *text, struct counters *counters)
{
    uint64_t run = 0, queued = 0, switches = 0;
    if (!take_decimal(&text, &run) || !take_decimal(&text, &queued) ||
        !take_decimal(&text, &switches) || run > INT64_MAX || queued > INT64_MAX)
        return false;
    *counters = (struct counters){.run = (nanos)run, .queued = (nanos)queued, .switches = switches};
    return true;
}

uint64_t parse_switches(const char *status)
{
    const char *voluntary = file_field(status, "voluntary_ctxt_switches:");
    const char *forced = file_field(status, "nonvoluntary_ctxt_switches:");
    return voluntary && forced ? strtoull(voluntary, NULL, 10) + strtoull(forced, NULL, 10) : 0;
}

bool parse_syscall(const char *text, struct call *call)
{
    *call = (struct call){.status = CALL_UNREAD};
    if (strncmp(text, "running", strlen("running")) == 0)
        return true;

    char *end = NULL;
    long number = strtol(text, &end, 10);
    if (end == text || number > INT32_MAX)
        return false;
    uint64_t words[SYSCALL_ARGS + 2];
    size_t count = number < 0 ? 2 : ARRAY_LEN(words);
    for (size_t i = 0; i < count; i++) {
        text = end;
        words[i] = strtoull(text, &end, 16);
        if (end == text)
            return false;
    }
    call->status = number < 0 ? CALL_OUTSIDE : CALL_INSIDE;
    call->sp = words[count - 2];
    call->pc = words[count - 1];
    if (number >= 0) {
        call->number = (int)number;
        memcpy(call->args, words, sizeof call->args);
    }
    return true;
}

const char *parse_wchan(char *text)
{
    /* Identical functions are merged, so a 64-bit call can show the 32-bit entry point. */
    static const char *const entry_points[] = {"__x64_sys_", "__ia32_sys_",  "__se_sys_",
                                               "__do_sys_",  "__arm64_sys_", "SyS_"};
    if (*text == '.')
        text++;
    text[strcspn(text, ".\n")] = '\0';
    ARRAY_EACH (prefix, entry_points)
        if (strncmp(text, *prefix, strlen(*prefix)) == 0)
            text += strlen(*prefix);
    return *text && strcmp(text, "0") != 0 ? text : NULL;
}

/* A line is like "[<0>] request_wait_answer+0x8c/0x110 [fuse]". */
char *parse_kernel_frame(char *text)
{
    text += strcspn(text, " \n");
    if (*text == ' ')
        text++;
    text[strcspn(text, "+\n")] = '\0';
    return text;
}

bool parse_cpu_listed(const char *list, int cpu)
{
    uint64_t first = 0;
    while (take_decimal(&list, &first)) {
        uint64_t last = first;
        if (*list == '-' && !take_decimal(&list, &last))
            return false;
        if ((uint64_t)cpu >= first && (uint64_t)cpu <= last)
            return true;
        list = skip_char(list, ',');
    }
    return false;
}
