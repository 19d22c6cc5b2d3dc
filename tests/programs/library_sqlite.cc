/* The waits of SQLite, on a database in the working directory. */
#include "library_threads.h"

#include <climits>
#include <sqlite3.h>

static sqlite3 *open_database()
{
    sqlite3 *database;
    sqlite3_open("test.db", &database);
    sqlite3_busy_timeout(database, INT_MAX);
    return database;
}

static void execute(sqlite3 *database, const char *sql)
{
    sqlite3_exec(database, sql, nullptr, nullptr, nullptr);
}

int main()
{
    static sqlite3 *writer = open_database();
    execute(writer, "begin immediate");
    sqlite3_mutex_enter(sqlite3_db_mutex(writer));
    start("busy", [] { execute(open_database(), "begin immediate"); });
    start("mutex", [] { execute(writer, "select 1"); });
    start("sleep", [] {
        for (;;)
            sqlite3_sleep(900);
    });
    ready();
}
