#include "unit.h"

#include "threadtop/base/text.h"
#include "threadtop/ui/ui.h"

#include <string.h>

static void play_a_while(struct play *play, uint64_t *seed, const struct stack *stack)
{
    static const char *const names[] = {"worker-1", "worker-2", "日本語の名前", "a\nb\033[2J", ""};
    for (int i = 0; i < 10; i++) {
        int thread = (int)unit_random(seed, 16);
        play_run(play, thread, (nanos)unit_random(seed, 40 * MILLISECOND), MILLISECOND)->name =
            names[thread % ARRAY_LEN(names)];
        if (!unit_random(seed, 12))
            play_exit(play, thread);
        else if (thread % 3)
            play_block(play, thread, 'S', X86_FUTEX, "futex_wait")->detail = (struct wait_detail){
                {thread % 2 ? RESOURCE_MUTEX : RESOURCE_CONDVAR, .address = 0x1000}, stack};
        play_owner(play, 0x1000, PLAY_PID + 1);
        play_sample(play, 50 * MILLISECOND);
    }
}

static void check_page(const struct page *page, int width, int height)
{
    /* The title and the parallelism are always there; a terminal shows what fits. */
    assert_in_range(page->line_ends.len, height, height < 2 ? 2 : height);
    for (size_t line = 0; line < page->line_ends.len; line++) {
        int columns = 0;
        for (size_t i = page_line_start(page, line); i < page->line_ends.at[line]; i++) {
            char *text = strndup(page->text.at + page->spans.at[i].offset, page->spans.at[i].len);
            assert_null(strpbrk(text, "\n\033"));
            columns += text_width(text, false);
            free(text);
        }
        assert_in_range(columns, 0, width);
    }
}

/* Composes a page, and searches its text. */
static bool shows(struct ui *ui, const char *text)
{
    const struct page *page = ui_compose(ui, 100, 60);
    return memmem(page->text.at, page->text.len, text, strlen(text));
}

static void press(struct ui *ui, const char *keys)
{
    for (const char *key = keys; *key; key++) {
        ui_compose(ui, 100, 60);
        ui_input(ui, (struct input){.key = *key});
    }
}

/* A UI on a process whose only thread, PLAY_PID + 1, has been in fsync for a second. */
static struct ui *ui_of_blocked_thread(struct play *play)
{
    play_begin(play, 2);
    play_block(play, 1, 'D', X86_FSYNC, "jbd2_log_wait_commit");
    for (int i = 0; i < 20; i++)
        play_sample(play, PLAY_PERIOD);
    return ui_new(play->history,
                  &(struct ui_options){.listing.order = table_first_order(&thread_table),
                                       .interval = 500 * MILLISECOND});
}

static pid_t wanted_thread(struct ui *ui)
{
    pid_t pid = 0, tid = 0;
    if (!ui_wants_kernel_stack(ui, &pid, &tid))
        return 0;
    assert_int_equal(pid, PLAY_PID);
    return tid;
}

TEST(a_kernel_stack_is_wanted_only_in_the_detail_of_a_present_thread_or_wait)
{
    struct play play;
    struct ui *ui = ui_of_blocked_thread(&play);
    assert_int_equal(wanted_thread(ui), 0);
    press(ui, "\n");
    assert_int_equal(wanted_thread(ui), PLAY_PID + 1);
    press(ui, "2\n");
    assert_int_equal(wanted_thread(ui), PLAY_PID + 1);
    press(ui, "Z");
    assert_int_equal(wanted_thread(ui), 0);

    press(ui, "Z1\n");
    play_exit(&play, 1);
    play_sample(&play, PLAY_PERIOD);
    ui_refresh(ui, true);
    assert_int_equal(wanted_thread(ui), 0);
    ui_free(ui);
    play_end(&play);
}

TEST(a_kernel_stack_is_shown_on_the_next_page_only)
{
    struct play play;
    struct ui *ui = ui_of_blocked_thread(&play);
    press(ui, "\n");
    ui_set_kernel_stack(ui, "inner_frame\nouter_frame\n");
    assert_true(shows(ui, "outer_frame"));
    assert_false(shows(ui, "Kernel stack"));
    ui_set_kernel_stack(ui, NULL);
    assert_true(shows(ui, "Kernel stack"));
    ui_free(ui);
    play_end(&play);
}

TEST(the_timeline_lists_the_threads_of_the_range_that_it_shows)
{
    struct play play;
    struct ui *ui = ui_of_blocked_thread(&play);
    play_block(&play, 2, 'S', X86_NANOSLEEP, NULL)->name = "early";
    for (int i = 0; i < 60; i++)
        play_sample(&play, PLAY_PERIOD);
    play_exit(&play, 2);
    for (int i = 0; i < 400; i++)
        play_sample(&play, PLAY_PERIOD);
    ui_refresh(ui, true);
    press(ui, "5");
    assert_true(shows(ui, "early"));
    press(ui, "++++");
    assert_false(shows(ui, "early"));
    press(ui, "----");
    assert_true(shows(ui, "early"));

    /* A refresh counts even if the range ends in the same cell. */
    play_sample(&play, MILLISECOND);
    assert_false(shows(ui, "newcomer"));
    play_block(&play, 3, 'S', X86_NANOSLEEP, NULL)->name = "newcomer";
    play_sample(&play, PLAY_PERIOD);
    play_sample(&play, PLAY_PERIOD);
    ui_refresh(ui, true);
    assert_true(shows(ui, "newcomer"));
    ui_free(ui);
    play_end(&play);
}

TEST(any_keys_at_any_size_give_a_page_of_that_size)
{
    static const char letters[] = "123456\t\n\n\n\033sPTN<>RIigwZ,,.+-mth/d";
    static const int special_keys[] = {
        INPUT_UP,        INPUT_DOWN,     INPUT_LEFT,       INPUT_RIGHT,     INPUT_PAGE_UP,
        INPUT_PAGE_DOWN, INPUT_HOME,     INPUT_END,        INPUT_BACKSPACE, INPUT_BACK_TAB,
        INPUT_CLICK,     INPUT_WHEEL_UP, INPUT_WHEEL_DOWN, INPUT_F(1),      INPUT_F(2),
        INPUT_F(4),      INPUT_F(6)};
    struct stack_store store = {0};
    const struct frame *frame =
        stack_keep_frame(&store, (struct frame){0, "post;entry", "app", 0, "/src/a.c", 8});
    const struct stack *stack = stack_keep(&store, &frame, 1, true);
    for (uint64_t round = 0; round < 20; round++) {
        uint64_t seed = round;
        struct play play;
        play_begin(&play, 4);
        play_run(&play, 0, 0, 0);
        play_sample(&play, 0);
        struct ui *ui = ui_new(
            play.history,
            &(struct ui_options){{.ascii = round % 2, .order = table_first_order(&thread_table)},
                                 500 * MILLISECOND});
        for (int i = 0; i < 300; i++) {
            if (i % 10 == 5) {
                play_a_while(&play, &seed, stack);
                ui_refresh(ui, false);
            }
            int width = 1 + (int)unit_random(&seed, unit_random(&seed, 2) ? 20 : 250);
            int height = 1 + (int)unit_random(&seed, unit_random(&seed, 2) ? 8 : 70);
            check_page(ui_compose(ui, width, height), width, height);
            int key = unit_random(&seed, 3)
                          ? letters[unit_random(&seed, sizeof letters - 1)]
                          : special_keys[unit_random(&seed, ARRAY_LEN(special_keys))];
            ui_input(ui, (struct input){key, (int)unit_random(&seed, (uint64_t)width),
                                        (int)unit_random(&seed, (uint64_t)height)});
        }
        ui_free(ui);
        play_end(&play);
    }
    stack_store_free(&store);
}
