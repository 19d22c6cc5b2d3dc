/* What counts as a process's title, and when it is read. */
#include "unit.h"

#include "collect/title_schedule.h"
#include "threadtop/evidence/title.h"

#include <string.h>

#define PERIOD (50 * MILLISECOND)
/* A command line, with the NUL that ends the literal. */
#define BYTES(text) text, sizeof(text)

static const char *title_in(const char *cmdline, size_t len)
{
    static char title[TITLE_SIZE];
    return title_parse(cmdline, len, title) ? title : "(none)";
}

TEST(the_titles_of_servers_are_kept_whole)
{
    static const char *const titles[] = {
        "postgres: app db 127.0.0.1(5432) idle in transaction (aborted)",
        "postgres: 15/main: postgres postgres [local] ALTER TABLE waiting",
        "postgres: walsender replica ::1(40112) streaming 0/3000148",
        "nginx: worker process",
        "gunicorn: worker [shop.wsgi:application]",
        "php-fpm: pool www",
        "sshd: user@pts/0",
        "puma: cluster worker 0: 4121 [shop]",
    };
    ARRAY_EACH (title, titles)
        assert_string_equal(title_in(*title, strlen(*title)), *title);
    assert_string_equal(title_in(BYTES("postgres: checkpointer \0\0\0")), "postgres: checkpointer");
    assert_string_equal(title_in(BYTES("spamd: child   \0   ")), "spamd: child");
}

TEST(an_ordinary_command_line_is_no_title)
{
    assert_string_equal(title_in(BYTES("mysql\0-psecret")), "(none)");
    assert_string_equal(title_in(BYTES("sh\0-c\0note: secret")), "(none)");
    assert_string_equal(title_in(BYTES("app: x\0secret")), "(none)");
    assert_string_equal(title_in(BYTES("chrome --note: secret")), "(none)");
    assert_string_equal(title_in(BYTES("/srv/app: secret")), "(none)");
    assert_string_equal(title_in(BYTES("redis-server *:6379")), "(none)");
    assert_string_equal(title_in(BYTES("sshd: /usr/sbin/sshd -D [listener]")), "(none)");
    assert_string_equal(title_in(BYTES("app: ")), "(none)");
    assert_string_equal(title_in("", 0), "(none)");
}

TEST(a_title_ends_before_its_arguments)
{
    assert_string_equal(title_in(BYTES("nginx: master process nginx -c my.conf")),
                        "nginx: master process");
    assert_string_equal(title_in(BYTES("php-fpm: master process (/etc/php-fpm.conf)")),
                        "php-fpm: master process");
    static const char *const titles[] = {
        "app: worker -p secret", "app: worker --key secret", "app: worker key=secret",
        "app: worker /secret",   "app: worker (./secret)",   "app: worker conf/secret",
        "app: worker 'secret'",  "app: worker me:secret@db", "app: worker tcp://10.0.0.7",
        "app: worker \033[2J",
    };
    ARRAY_EACH (title, titles)
        assert_string_equal(title_in(*title, strlen(*title)), "app: worker");
}

TEST(a_long_title_loses_the_word_that_does_not_fit)
{
    char cmdline[2 * TITLE_SIZE] = "app: worker ";
    memset(cmdline + strlen(cmdline), 'x', TITLE_SIZE);
    assert_string_equal(title_in(cmdline, sizeof cmdline), "app: worker");
}

struct reading {
    struct title_schedule schedule;
    nanos time, cpu;
    bool has_title;
};

/* Returns the number of reads. */
static int pass_time(struct reading *reading, nanos duration, bool running)
{
    int reads = 0;
    for (nanos end = reading->time + duration; reading->time < end; reading->time += PERIOD) {
        reading->cpu += running;
        title_schedule_observe(&reading->schedule, reading->cpu);
        if (!title_schedule_take(&reading->schedule, reading->time))
            continue;
        title_schedule_record_result(&reading->schedule, reading->has_title);
        reads++;
    }
    return reads;
}

TEST(a_title_is_read_seldom_while_busy_and_once_soon_after)
{
    struct reading reading = {.has_title = true};
    assert_int_equal(pass_time(&reading, 10 * SECOND + 2 * PERIOD, true), 11);
    assert_int_equal(pass_time(&reading, 250 * MILLISECOND, false), 1);
    assert_int_equal(pass_time(&reading, 60 * SECOND, false), 0);
}

TEST(a_process_without_a_title_is_read_ever_more_seldom)
{
    struct reading reading = {0};
    assert_in_range(pass_time(&reading, 60 * SECOND, true), 5, 10);
    assert_in_range(pass_time(&reading, 64 * SECOND, true), 1, 2);
}
