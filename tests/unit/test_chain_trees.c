/* Trees of waits in a limited space, and the key that overrules a wait. */
#include "threadtop/report/chains.h"
#include "threadtop/report/tables.h"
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

/* The lines of all the trees that a query finds. */
struct trees {
    struct summary *summary;
    struct page page;
    struct arena arena;
    chain_line_list lines;
};

static size_t list_trees(struct trees *trees, const struct play *play, struct chain_query query)
{
    page_reset(&trees->page, 80, false);
    trees->lines.len = 0;
    const struct canvas canvas = {&trees->page, play->history, trees->summary, &trees->arena};
    return chains_list(&canvas, &query, SIZE_MAX, &trees->lines);
}

static void end_trees(struct trees *trees, struct play *play)
{
    VEC_FREE(trees->lines);
    page_free(&trees->page);
    arena_free(&trees->arena);
    summary_free(trees->summary);
    play_end(play);
}

/* Thread `boss` holds the lock of that number and joins the next thread. */
static void join_next(struct play *play, int boss)
{
    play_block(play, boss, 'S', X86_FUTEX, "futex_wait")->detail.resource = (struct resource){
        .kind = RESOURCE_JOIN,
        .address = address_of(100 + (uint64_t)boss),
        .peer = {task_of_thread(PLAY_PID, PLAY_PID + boss + 1), ROLE_EXITS, .certain = true}};
}

TEST(joins_at_one_site_lead_each_to_its_own_thread)
{
    /* Two deadlocks: 1 and 2, 3 and 4. Thread 7 waits for 5, which joins one that sleeps. */
    struct play play;
    play_begin(&play, 4);
    play_block(&play, 0, 'S', X86_NANOSLEEP, "hrtimer_nanosleep");
    for (int boss = 1; boss <= 5; boss += 2)
        join_next(&play, boss);
    block_on(&play, 2, 1, NULL);
    block_on(&play, 4, 3, NULL);
    play_block(&play, 6, 'S', X86_NANOSLEEP, "hrtimer_nanosleep");
    block_on(&play, 7, 5, NULL);
    for (int i = 0; i < 3 * SAMPLES; i++) {
        for (int boss = 1; boss <= 5; boss += 2)
            play_owner(&play, address_of((uint64_t)boss), PLAY_PID + boss);
        play_sample(&play, PLAY_PERIOD);
    }
    struct trees trees = {play_summary(&play)};
    assert_int_equal(trees.summary->incidents.len, 2);
    assert_int_equal(list_trees(&trees, &play, (struct chain_query){0}), 3);
    assert_keys_differ(&trees.lines);

    unsigned blockers[3] = {0}; /* of each tree, a bit for each thread */
    int tree = -1;
    VEC_EACH (line, trees.lines) {
        tree += !*line->prefix;
        if (line->thread)
            blockers[tree] |= 1U << (line->thread->tid - PLAY_PID);
    }
    const unsigned first = 1U << 1 | 1U << 2, second = 1U << 3 | 1U << 4;
    assert_true(blockers[0] == first || blockers[0] == second);
    assert_int_equal(blockers[0] ^ blockers[1], first | second);
    assert_int_equal(blockers[2], 1U << 5);

    const struct thread_row *boss = &trees.summary->threads.at[3];
    struct chain_query of_boss = {.wait = boss->main_wait, .thread = boss};
    assert_int_equal(list_trees(&trees, &play, of_boss), 1);
    VEC_EACH (line, trees.lines)
        if (line->thread)
            assert_in_range(line->thread->tid - PLAY_PID, 3, 4);
    end_trees(&trees, &play);
}

TEST(small_waits_that_add_up_share_a_tree)
{
    enum { LOCKS = 40 };
    struct play play;
    play_begin(&play, 4);
    for (uint64_t i = 0; i < (uint64_t)LOCKS * 3; i++) {
        play_run(&play, 0, MILLISECOND, 0);
        block_on(&play, 0, i / 3, NULL);
        play_sample(&play, PLAY_PERIOD);
    }
    struct trees trees = {play_summary(&play)};
    assert_int_equal(trees.summary->locks.len, LOCKS);
    assert_int_equal(list_trees(&trees, &play, (struct chain_query){0}), 1);
    assert_int_equal(trees.lines.len, 1);
    assert_near(trees.lines.at->mean_threads, 1, 0.05);
    assert_non_null(strstr(trees.lines.at->text, "or in 39 similar waits"));
    end_trees(&trees, &play);
}

TEST(a_folded_pool_has_the_trees_that_lead_to_a_member)
{
    struct play play;
    play_begin(&play, 4);
    block_on(&play, 0, 0, NULL);
    for (int i = 0; i < SAMPLES; i++) {
        play_run(&play, 1, PLAY_PERIOD, 0);
        play_run(&play, 2, PLAY_PERIOD, 0);
        play_owner(&play, address_of(0), PLAY_PID + 2);
        play_sample(&play, PLAY_PERIOD);
    }
    struct trees trees = {play_summary(&play)};
    row_list rows = {0};
    rows_of_threads(trees.summary, &(struct selection){.fold = true}, &trees.arena, &rows);
    const struct thread_row *pool = rows.at[1], *bystander = &trees.summary->threads.at[1];
    assert_int_equal(pool->members, 2);
    assert_int_equal(list_trees(&trees, &play, (struct chain_query){.thread = pool}), 1);
    assert_int_equal(list_trees(&trees, &play, (struct chain_query){.thread = bystander}), 0);
    VEC_FREE(rows);
    end_trees(&trees, &play);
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
