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

TEST(any_keys_at_any_size_give_a_page_of_that_size)
{
    static const char letters[] = "123456\t\n\n\n\033sPTN<>RIigwZ,,.+-mth/d";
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
                          : INPUT_UP + (int)unit_random(&seed, INPUT_F0 + 10 - INPUT_UP);
            ui_input(ui, (struct input){key, (int)unit_random(&seed, (uint64_t)width),
                                        (int)unit_random(&seed, (uint64_t)height)});
        }
        ui_free(ui);
        play_end(&play);
    }
    stack_store_free(&store);
}
