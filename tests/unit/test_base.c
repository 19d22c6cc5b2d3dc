#include "unit.h"

#include "app/pacer.h"
#include "threadtop/base/page.h"
#include "threadtop/base/text.h"

#include <limits.h>
#include <math.h>
#include <string.h>

TEST(a_map_agrees_with_an_array)
{
    enum { KEYS = 200 };
    struct map map = {0};
    bool present[KEYS] = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        uint64_t key = unit_random(&seed, KEYS);
        assert_ptr_equal(map_get(&map, key), present[key] ? &present[key] : NULL);
        present[key] = unit_random(&seed, 2);
        if (present[key])
            map_put(&map, key, &present[key]);
        else
            map_remove(&map, key);
    }
    map_free(&map);
}

static char *text_of(const struct page *page)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    page_write(page, file);
    fclose(file);
    return text;
}

TEST(a_page_cuts_pads_and_wraps)
{
    struct page page = {0};
    page_reset(&page, 12, false);
    page_cell(&page, PLAIN, "日本語", 4);
    page_cell(&page, BOLD, "7", -3);
    page_line(&page, PLAIN, "\033[2J and more");
    page_put(&page, PLAIN, "! ");
    page_wrap(&page, PLAIN, "one two three unbreakable_word", INT_MAX);
    char *text = text_of(&page);
    assert_string_equal(text, "日…   7?[2J…\n! one two\n  three\n  unbreakabl\n  e_word\n");
    free(text);
    page_free(&page);
}

TEST(any_bytes_stay_within_a_page_and_drive_no_terminal)
{
    static const char *const pieces[] = {"a",  " ", "\033",     "\n",       "\xc2\x9b",    "\x9b",
                                         "語", "é", "\xcc\x81", "\xe8\xaa", "\xe2\x80\xa8"};
    struct page page = {0};
    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t seed = round;
        char input[128], *end = input;
        for (int i = 0; i < 30; i++)
            end = stpcpy(end, pieces[unit_random(&seed, ARRAY_LEN(pieces))]);
        int width = 1 + (int)unit_random(&seed, 25);
        page_reset(&page, width, unit_random(&seed, 2));
        page_cell(&page, PLAIN, input, width / 3);
        assert_int_equal(page.column, width / 3);
        page_wrap(&page, PLAIN, input, INT_MAX);
        char *text = text_of(&page);
        assert_int_not_equal(mbstowcs(NULL, text, 0), (size_t)-1);
        assert_true(!strchr(text, '\033') && !strstr(text, "\xc2\x9b") &&
                    !strstr(text, "\xe2\x80\xa8"));
        for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
            assert_in_range(text_width(line, false), 0, width);
        free(text);
    }
    page_free(&page);
}

TEST(samples_fall_on_every_phase_of_their_own_period)
{
    enum { SAMPLES = 10000, PHASES = 10 };
    struct pacer pacer;
    pacer_init(&pacer, 20, 0.05, 7);
    int counts[PHASES] = {0};
    for (int i = 0; i < SAMPLES; i++) {
        counts[pacer.due % pacer.asked * PHASES / pacer.asked]++;
        pacer_advance(&pacer, pacer.due, 0);
    }
    ARRAY_EACH (count, counts)
        assert_near(*count, (double)SAMPLES / PHASES, 100);
    assert_near(SAMPLES / seconds_of(pacer.due), 20, 0.2);
}

/* A sample counts for the time until the next one. With purely random phases, the error would be
 * about 5 points. */
TEST(five_seconds_of_samples_see_a_workload_of_their_own_period_evenly)
{
    enum { RUNS = 200 };
    double sum = 0, squares = 0;
    for (uint64_t seed = 0; seed < RUNS; seed++) {
        struct pacer pacer;
        pacer_init(&pacer, 20, 0.05, seed);
        nanos seen = 0, start = (nanos)seed * pacer.asked / RUNS;
        while (pacer.due < 5 * SECOND) {
            nanos time = pacer.due;
            pacer_advance(&pacer, time, 0);
            assert_in_range(pacer.due - time, pacer.asked / 2, pacer.asked * 3 / 2);
            seen += (start + time) % pacer.asked < pacer.asked * 3 / 10 ? pacer.due - time : 0;
        }
        double error = (double)seen / (double)pacer.due - 0.3;
        sum += error;
        squares += error * error;
    }
    assert_near(sum / RUNS, 0, 0.004);
    assert_near(squares / RUNS, 0, 0.025 * 0.025);
}

TEST(the_budget_is_kept_after_a_few_expensive_samples)
{
    struct pacer pacer;
    pacer_init(&pacer, 20, 0.05, 7);
    for (nanos i = 1; i <= 7; i++)
        pacer_advance(&pacer, pacer.due, i * 50 * MILLISECOND);
    assert_in_range(pacer.period, SECOND, 2 * SECOND);
}

TEST(expensive_samples_lower_the_rate_to_the_budget)
{
    struct pacer pacer;
    pacer_init(&pacer, 20, 0.05, 7);
    nanos cpu = 0;
    for (int i = 0; i < 500; i++) {
        cpu += 10 * MILLISECOND;
        pacer_advance(&pacer, pacer.due, cpu);
    }
    assert_true(pacer_slowed(&pacer));
    assert_near((double)cpu / (double)pacer.due, 0.043, 0.005);
}

static double rate_with_awake(double asked, size_t threads, int samples)
{
    struct pacer pacer;
    pacer_init(&pacer, asked, 0.05, 7);
    for (int i = 0; i < samples; i++) {
        pacer_count_awake(&pacer, threads);
        pacer_advance(&pacer, pacer.due, 0);
    }
    assert_false(pacer_slowed(&pacer));
    return 1 / seconds_of(pacer.period);
}

TEST(the_default_rate_falls_while_many_threads_are_awake)
{
    assert_near(rate_with_awake(0, 25, 80), 20, 0.1);
    assert_near(rate_with_awake(0, 25, 200), 10, 0.1);
    assert_near(rate_with_awake(0, 100, 200), 6, 0.1);
    assert_near(rate_with_awake(0, 5000, 200), 4, 0.1);
    assert_near(rate_with_awake(20, 5000, 200), 20, 0.1);
    /* A burst of 300 ms is sampled at nearly the full rate to its end. */
    assert_true(rate_with_awake(0, 5000, 3 + 6) > 14);
}

/* With purely random phases, the error would be about 5 points. */
TEST(slow_samples_see_a_pool_on_a_common_timer_evenly)
{
    enum { RUNS = 200 };
    const nanos timer = 50 * MILLISECOND;
    double squares = 0;
    for (uint64_t seed = 0; seed < RUNS; seed++) {
        struct pacer pacer;
        pacer_init(&pacer, 4, 0.05, seed);
        nanos seen = 0, start = (nanos)seed * timer / RUNS;
        while (pacer.due < 25 * SECOND) {
            nanos time = pacer.due;
            pacer_advance(&pacer, time, 0);
            assert_in_range(pacer.due - time, 200 * MILLISECOND - 1, 300 * MILLISECOND);
            seen += (start + time) % timer < timer * 3 / 10 ? pacer.due - time : 0;
        }
        squares += pow((double)seen / (double)pacer.due - 0.3, 2);
    }
    assert_near(sqrt(squares / RUNS), 0, 0.025);
}
