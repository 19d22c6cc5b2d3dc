/* The debug log of classification. */
#include "unit.h"

#include "analysis/classify_log.h"

#include <string.h>

#define assert_contains(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)

/* What has been flushed to the log after one classification. The caller frees it. */
static char *log_of(struct wait_evidence evidence)
{
    char *text = NULL;
    size_t len = 0;
    FILE *log = open_memstream(&text, &len);
    struct classifier classifier = classifier_new(log);
    const struct wait_kind *kind = classifier.classify(&evidence, classifier.context);
    assert_ptr_equal(kind, unit_classify(&evidence));
    size_t flushed = len;
    fclose(log);
    assert_int_equal(flushed, len);
    assert_ptr_equal(strchr(text, '\n'), text + len - 1);
    return text;
}

static const struct stack *stack_of(struct stack_store *store, const char *function, size_t depth)
{
    const struct frame *frames[MAX_STACK_DEPTH];
    frames[0] = stack_keep_frame(store, (struct frame){.function = function, .module = "app"});
    for (size_t i = 1; i < depth; i++)
        frames[i] = stack_keep_frame(store, (struct frame){.module = "app", .offset = i});
    return stack_keep(store, frames, depth, false);
}

TEST(the_log_gives_the_evidence_and_the_kinds_before_and_after_refinement)
{
    char *line = log_of((struct wait_evidence){'S', "futex", "futex_wait_queue",
                                               .detail.resource = {RESOURCE_MUTEX, .timed = true}});
    assert_contains(line, "letter=\"S\" call=\"futex\" wchan=\"futex_wait_queue\" ");
    assert_contains(line, " resource=mutex resource_flags=timed ");
    assert_contains(line, " rule=classify.c:");
    assert_contains(line, " rule_kind=\"futex\" ");
    assert_contains(line, " kind=\"mutex\"\n");
    free(line);
}

TEST(the_log_says_what_the_rule_matched_on)
{
    static const struct {
        struct wait_evidence evidence;
        const char *expected;
    } cases[] = {
        {{'T', "futex"}, " matched=letter "},
        {{'S', "epoll_wait", "unheard_of"}, " matched=call "},
        {{'S', NULL, "ep_poll"}, " matched=wchan "},
        {{'D', "mmap", "do_syscall_64"}, " matched=letter,call,wchan "},
        {{'S', "read", .detail.resource.kind = RESOURCE_PIPE}, " matched=call,resource "},
        {{'S', "read", .condition.freezer = FREEZER_FROZEN}, " matched=test "},
        {{'S'}, " rule=none kind=\"unknown\"\n"},
    };
    ARRAY_EACH (each, cases) {
        char *line = log_of(each->evidence);
        assert_contains(line, each->expected);
        free(line);
    }
}

TEST(the_log_has_only_the_innermost_frames)
{
    struct stack_store store = {0};
    char *line = log_of((struct wait_evidence){'S', .detail.stack = stack_of(&store, "leaf", 50)});
    assert_contains(line, " stack=\"leaf < app+0x1 < ");
    assert_contains(line, " < app+0x7 < ...\" ");
    free(line);
    stack_store_free(&store);
}

TEST(text_from_the_target_cannot_break_a_line_of_the_log)
{
    struct stack_store store = {0};
    char *line = log_of((struct wait_evidence){
        '\n', NULL, "a\033[2J", .detail.stack = stack_of(&store, "x\" kind=\\\n\xff", 1)});
    assert_contains(line, "letter=\"?\" wchan=\"a?[2J\" ");
    assert_contains(line, " stack=\"x\\\" kind=\\\\??\" ");
    free(line);
    stack_store_free(&store);
}

TEST(the_log_gives_the_reasons_of_a_refinement)
{
    char *text = NULL;
    size_t len = 0;
    FILE *log = open_memstream(&text, &len);
    const struct frame frame = {.function = "lock_slow", .module = "app"};
    const struct refinement refinements[] = {
        {.kind = WAIT_MUTEX, .runtime = "glibc", .rule = "lock_*", .frame = &frame},
        {.kind = WAIT_RWLOCK, .by_layout = true},
    };
    ARRAY_EACH (refinement, refinements) {
        struct decision decision = {
            .rule_line = 1, .rule_kind = WAIT_FUTEX, .refinement = *refinement};
        classify_log_write(log, &(struct wait_evidence){'S'}, &decision);
    }
    fclose(log);
    assert_contains(text, " runtime=\"glibc\" runtime_rule=\"lock_*\" frame=\"lock_slow\" kind=");
    assert_contains(text, " rule_kind=\"futex\" by_layout=yes kind=\"rwlock\"\n");
    free(text);
}
