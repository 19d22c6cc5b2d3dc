/* Trees of waits in a limited space, and the key that overrules a wait. */
#include "threadtop/report/chains.h"
#include "threadtop/ui/ui.h"
#include "unit.h"

#include <string.h>

enum { SAMPLES = 20 };

static uint64_t address_of(uint64_t lock)
{
    return 64 * (lock + 1);
}

static void block_on(struct play *play, int thread, uint64_t lock, const struct stack *stack)
{
    play_block(play, thread, 'S', X86_FUTEX, "futex_wait")->detail =
        (struct wait_detail){{RESOURCE_MUTEX, .address = address_of(lock)}, stack};
}

/* Each thread waits for one of the locks, or now and then for a disk, and any of them may hold each
 * lock. That makes chains, stars and cycles. */
static void play_tangle(struct play *play, uint64_t seed)
{
    int threads = 1 + (int)unit_random(&seed, 60);
    uint64_t locks = 1 + unit_random(&seed, 60);
    play_begin(play, 4);
    for (int thread = 0; thread < threads; thread++) {
        if (unit_random(&seed, 8))
            block_on(play, thread, unit_random(&seed, locks), NULL);
        else
            play_block(play, thread, 'D', X86_FSYNC, "jbd2_log_wait_commit");
    }
    for (int i = 0; i < SAMPLES; i++) {
        uint64_t owners = seed;
        for (uint64_t lock = 0; lock < locks; lock++)
            play_owner(play, address_of(lock),
                       PLAY_PID + (pid_t)unit_random(&owners, (uint64_t)threads));
        play_sample(play, PLAY_PERIOD);
    }
}

static void assert_keys_differ(const chain_line_list *lines)
{
    VEC_EACH (line, *lines)
        for (const struct chain_line *earlier = lines->at; earlier < line; earlier++)
            assert_int_not_equal(earlier->key, line->key);
}

TEST(trees_of_any_shape_have_distinct_steps_and_keep_to_their_lines)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct play play;
        play_tangle(&play, seed);
        struct summary *summary = play_summary(&play);
        struct page page = {0};
        struct arena arena = {0};
        const struct canvas canvas = {&page, play.history, summary, &arena};
        chain_line_list lines = {0};
        page_reset(&page, 80, false);
        assert_true(chains_list(&canvas, &(struct chain_query){0}, SIZE_MAX, &lines) > 0);
        assert_keys_differ(&lines);
        for (size_t room = 1; room < 16; room++) {
            page_reset(&page, 1 + (int)(seed * room % 120), seed % 2);
            chains_put(&canvas, &(struct chain_query){0}, 3, room);
            assert_in_range(page.line_ends.len, 1, room);
            page_reset(&page, 80, false);
            chains_put_top(&canvas, 3, room);
            assert_in_range(page.line_ends.len, 0, room);
        }
        VEC_FREE(lines);
        page_free(&page);
        arena_free(&arena);
        summary_free(summary);
        play_end(&play);
    }
}

static bool shows(struct ui *ui, const char *text)
{
    const struct page *page = ui_compose(ui, 200, 24);
    return memmem(page->text.at, page->text.len, text, strlen(text));
}

TEST(x_matches_a_name_with_wildcards_and_quotes_literally)
{
    struct stack_store store = {0};
    const char *const names[] = {"(*Pool).Get['a]", "(xPool).Geta"};
    struct play play;
    play_begin(&play, 2);
    for (int thread = 0; thread < 3; thread++) {
        const struct frame *frame = stack_keep_frame(
            &store, (struct frame){.function = names[thread / 2], .module = "app"});
        block_on(&play, thread, (uint64_t)thread / 2, stack_keep(&store, &frame, 1, false));
    }
    for (int i = 0; i < SAMPLES; i++)
        play_sample(&play, PLAY_PERIOD);
    user_rule_list rules = {0};
    history_set_user_rules(play.history, &rules);
    struct ui *ui =
        ui_new(play.history, &(struct ui_options){.listing.order = table_first_order(&thread_table),
                                                  .interval = 500 * MILLISECOND,
                                                  .user_rules = &rules});
    for (const char *key = "2x"; *key; key++) {
        ui_compose(ui, 200, 24);
        ui_input(ui, (struct input){.key = *key});
    }
    assert_true(shows(ui, "To keep that: --idle-in '(\\*Pool).Get\\['\\''a]'"));
    assert_true(shows(ui, "idle: your rule"));
    assert_true(shows(ui, "held up: "));
    ui_input(ui, (struct input){.key = 'x'});
    assert_int_equal(rules.len, 0);
    ui_free(ui);
    VEC_FREE(rules);
    play_end(&play);
    stack_store_free(&store);
}
