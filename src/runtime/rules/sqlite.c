/* SQLite. Its mutexes are the C library's. */
#include "runtime_rules.h"

#define SLEEP "*!?(__)@(usleep|nanosleep|sleep)"

/* clang-format off */
const struct runtime_rules sqlite_rules = {
    .name = "SQLite",
    .frame_rules = FRAME_RULES(
        /* The handler may be the program's own. */
        {WAIT_SQLITE_BUSY, "*!@(sqlite3InvokeBusyHandler|btreeInvokeBusyHandler|sqliteDefaultBusyCallback|walBusyLock)"},
        /* Where those have no symbols: unless it is asked to, SQLite sleeps only to retry a lock. */
        {WAIT_TIMER, "*!sqlite3_sleep"},
        {WAIT_SQLITE_BUSY, "@(libsqlite3*|*!unixSleep)", .callee = SLEEP},
        {WAIT_SQLITE_BUSY, "*!sqlite3_@(step|exec|prepare*)", .callee = SLEEP, .skips_unnamed = true}),
    .modules = NAMES("libsqlite3*"),
    .files = NAMES("*/sqlite3.c*"),
    .functions = NAMES("sqlite3*", "sqliteDefaultBusyCallback", "btreeInvokeBusyHandler",
                       "btreeBeginTrans", "walBusyLock", "unixSleep", "pthreadMutexEnter"),
};
/* clang-format on */
