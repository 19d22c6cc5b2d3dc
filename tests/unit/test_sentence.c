/* Counts and their plurals. */
#include "unit.h"

#include "report/sentence.h"

TEST(a_count_agrees_with_its_noun_and_verb)
{
    static const struct {
        double count;
        const char *text;
    } rows[] = {{0, "0 threads wait"},      {0.03, "0.03 threads wait"},
                {0.94, "0.9 threads wait"}, {0.95, "1 thread waits"},
                {1.049, "1 thread waits"},  {1.06, "1.1 threads wait"},
                {2.04, "2 threads wait"},   {9.96, "10 threads wait"},
                {10.4, "10 threads wait"},  {2e6, "2000000 threads wait"}};
    struct arena arena = {0};
    ARRAY_EACH (row, rows)
        assert_string_equal(sentence_threads(row->count, "wait", &arena), row->text);
    assert_string_equal(sentence_threads(1, "are in their loop", &arena),
                        "1 thread is in its loop");
    assert_string_equal(sentence_more(1, "wait here", &arena), "1 more waits here");
    assert_string_equal(sentence_more(3, "wait here", &arena), "3 more wait here");
    arena_free(&arena);
}

TEST(a_part_of_the_cpus_is_never_worded_as_equal_to_the_whole)
{
    struct arena arena = {0};
    assert_string_equal(sentence_part_of_cpus(1.5, 1.92, &arena), "1.5 of the 1.9 CPUs");
    assert_string_equal(sentence_part_of_cpus(0.97, 1, &arena), "nearly all of the 1 CPU");
    arena_free(&arena);
}
