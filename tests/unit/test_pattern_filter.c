#include "unit.h"

#include "runtime/rules/pattern_filter.h"
#include "runtime/rules/runtime_list.h"

#include <fnmatch.h>
#include <string.h>

TEST(the_filter_rules_out_patterns_whose_text_is_missing)
{
    struct pattern_filter filter = {0};
    pattern_filter_add(&filter, "libc.so.6!pthread_cond_wait");
    assert_true(pattern_filter_passes(&filter, "*!@(sem|pthread_@(mutex|cond))_wait?(_np)"));
    assert_true(pattern_filter_passes(&filter, "!(libjvm*)"));
    assert_false(pattern_filter_passes(&filter, "*!sem_wait"));
    assert_false(pattern_filter_passes(&filter, "*!@(sem|pthread_@(mutex|spin))_wait"));
}

TEST(the_filter_passes_every_pattern_that_matches)
{
    static const char *const pieces[] = {
        "abc", "bca", "a", "*", "?", "@(abc|ca)", "?(abc)", "!(abc)", "+(bca)", "@(a|?(abc)cab)"};
    uint64_t seed = 1;
    int matched = 0;
    for (int round = 0; round < 20000; round++) {
        char pattern[64], text[8] = "";
        const size_t count = sizeof pieces / sizeof *pieces;
        const char *first = pieces[unit_random(&seed, count)];
        const char *second = pieces[unit_random(&seed, count)];
        snprintf(pattern, sizeof pattern, "%s%s%s", first, second,
                 pieces[unit_random(&seed, count)]);
        for (size_t i = unit_random(&seed, sizeof text); i-- > 0;)
            text[i] = "abc"[unit_random(&seed, 3)];
        struct pattern_filter filter = {0};
        pattern_filter_add(&filter, text);
        if (fnmatch(pattern, text, FNM_EXTMATCH) == 0) {
            matched++;
            assert_true(pattern_filter_passes(&filter, pattern));
        }
    }
    assert_true(matched > 500);
}

/* The filter reads no other syntax. */
static void check_syntax(const char *pattern)
{
    int depth = 0;
    for (const char *at = pattern; at && *at; at++) {
        assert_null(strchr("[\\", *at));
        if (*at == '(') {
            assert_true(at > pattern && strchr("@?*+!", at[-1]));
            depth++;
        }
        if (*at == '|' || *at == ')')
            assert_true(depth > 0);
        if (*at == ')')
            depth--;
    }
    assert_int_equal(depth, 0);
}

TEST(every_rule_s_patterns_are_well_formed)
{
    ARRAY_EACH (runtime, all_runtime_rules) {
        const struct frame_rule *rule = (*runtime)->frame_rules;
        for (; rule && rule->kind != WAIT_NONE; rule++) {
            check_syntax(rule->frame);
            check_syntax(rule->caller);
            check_syntax(rule->callee);
        }
    }
}
