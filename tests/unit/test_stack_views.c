/* Stacks and the flame graph, on processes whose stacks are made up. */
#include "unit.h"

#include "threadtop/ui/ui.h"

#include <string.h>

enum { WIDTH = 80, HEIGHT = 24 };

struct scene {
    struct play play;
    struct stack_store store;
    struct ui *ui;
    char *text; /* of the last page */
};

/* `calls` are the functions from the outermost in, separated by spaces. */
static const struct stack *stack_of(struct scene *scene, const char *calls)
{
    const struct frame *frames[MAX_STACK_DEPTH];
    size_t first = MAX_STACK_DEPTH;
    char *copy = mem_strdup(calls), *rest = copy;
    for (const char *name; (name = strsep(&rest, " "));)
        frames[--first] = stack_keep_frame(
            &scene->store,
            (struct frame){.function = name, .module = "app", .file = "/src/app.c", .line = 7});
    free(copy);
    return stack_keep(&scene->store, frames + first, MAX_STACK_DEPTH - first, false);
}

/* Threads `first` to `last` wake and then block in a mutex, or in a condition variable. */
static void park(struct scene *scene, int first, int last, enum resource_kind kind,
                 const char *calls)
{
    for (int thread = first; thread <= last; thread++) {
        play_run(&scene->play, thread, 1, 0);
        play_block(&scene->play, thread, 'S', X86_FUTEX, "futex_wait")->detail =
            (struct wait_detail){{kind, .address = kind == RESOURCE_MUTEX ? 0x1000 : 0x2000},
                                 stack_of(scene, calls)};
    }
}

/* For longer than the window, so that it holds nothing from before. */
static void pass_time(struct scene *scene)
{
    for (int i = 0; i < 120; i++)
        play_sample(&scene->play, PLAY_PERIOD);
    if (!scene->ui)
        scene->ui = ui_new(scene->play.history,
                           &(struct ui_options){.listing.order = table_first_order(&thread_table),
                                                .interval = 500 * MILLISECOND});
    ui_refresh(scene->ui, true);
}

static const char *screen_of(struct scene *scene)
{
    free(scene->text);
    FILE *file = open_memstream(&scene->text, &(size_t){0});
    page_write(ui_compose(scene->ui, WIDTH, HEIGHT), file);
    fclose(file);
    return scene->text;
}

static void press(struct scene *scene, int key, int times)
{
    for (int i = 0; i < times; i++) {
        screen_of(scene);
        ui_input(scene->ui, (struct input){.key = key});
    }
}

/* The text from the view's heading on, since the header names functions too. */
static const char *find(struct scene *scene, const char *text)
{
    const char *screen = screen_of(scene), *body = strstr(screen, "all states");
    assert_non_null(body);
    return strstr(body, text);
}

/* Without a thread that could wake it, a parked pool would be stuck and not idle. */
static void add_sleeper(struct scene *scene)
{
    play_block(&scene->play, PLAY_THREADS - 1, 'S', X86_NANOSLEEP, "hrtimer_nanosleep");
}

static void begin(struct scene *scene)
{
    *scene = (struct scene){0};
    play_begin(&scene->play, 4);
}

static void end(struct scene *scene)
{
    ui_free(scene->ui);
    free(scene->text);
    play_end(&scene->play);
    stack_store_free(&scene->store);
}

static void open_flame_graph(struct scene *scene)
{
    pass_time(scene);
    press(scene, '4', 1);
    press(scene, 'f', 1);
}

TEST(a_parked_pool_is_on_the_first_screen_of_stacks_however_many_groups_are_held_up)
{
    struct scene scene;
    begin(&scene);
    for (int thread = 0; thread < 40; thread++) {
        char calls[32];
        snprintf(calls, sizeof calls, "main step%d", thread);
        park(&scene, thread, thread, RESOURCE_MUTEX, calls);
    }
    park(&scene, 40, 44, RESOURCE_MUTEX, "main post_entry");
    park(&scene, 50, 149, RESOURCE_CONDVAR, "worker take_job");
    add_sleeper(&scene);
    pass_time(&scene);
    press(&scene, '4', 1);
    assert_non_null(find(&scene, "first\n   5.00 post_entry (app.c:7) [mutex"));
    assert_non_null(find(&scene, " 100.00 take_job (app.c:7) [condvar (idle)"));
    end(&scene);
}

TEST(a_group_names_its_lock_unless_some_of_its_threads_are_known_to_wait_for_another)
{
    struct scene scene;
    begin(&scene);
    park(&scene, 0, 5, RESOURCE_MUTEX, "main post_entry");
    scene.play.threads[5].detail.resource.address = 0;
    pass_time(&scene);
    press(&scene, '4', 1);
    assert_non_null(find(&scene, "6.00 post_entry (app.c:7) [mutex 0x1000]"));
    park(&scene, 5, 5, RESOURCE_MUTEX, "main post_entry");
    scene.play.threads[5].detail.resource.address = 0x3000;
    pass_time(&scene);
    assert_non_null(find(&scene, "6.00 post_entry (app.c:7) [mutex (various)]"));
    end(&scene);
}

TEST(the_flame_graph_keeps_its_order_when_widths_change)
{
    struct scene scene;
    begin(&scene);
    park(&scene, 0, 2, RESOURCE_MUTEX, "main alpha");
    park(&scene, 3, 9, RESOURCE_MUTEX, "main beta");
    open_flame_graph(&scene);
    assert_non_null(find(&scene, "\n▏alpha                  ▏beta\n"));
    park(&scene, 3, 6, RESOURCE_MUTEX, "main alpha");
    pass_time(&scene);
    assert_non_null(
        find(&scene, "\n▏alpha                                                  ▏beta\n"));
    end(&scene);
}

TEST(the_flame_graphs_selection_and_zoom_outlast_refreshes_and_the_frames_absence)
{
    struct scene scene;
    begin(&scene);
    park(&scene, 0, 2, RESOURCE_MUTEX, "main beta inner");
    park(&scene, 3, 3, RESOURCE_MUTEX, "main gamma");
    open_flame_graph(&scene);
    press(&scene, INPUT_DOWN, 3);
    press(&scene, '\n', 1);
    press(&scene, INPUT_DOWN, 1);

    park(&scene, 4, 20, RESOURCE_MUTEX, "main alpha");
    pass_time(&scene);
    assert_non_null(find(&scene, "\n▏beta\n▶inner "));
    assert_null(find(&scene, "alpha"));

    park(&scene, 0, 2, RESOURCE_MUTEX, "main gamma");
    pass_time(&scene);
    assert_non_null(find(&scene, "\n▶main "));

    park(&scene, 0, 2, RESOURCE_MUTEX, "main beta inner");
    pass_time(&scene);
    assert_non_null(find(&scene, "\n▏beta\n▶inner "));
    end(&scene);
}

TEST(the_deepest_stack_scrolls_in_the_flame_graph)
{
    struct scene scene;
    begin(&scene);
    char calls[MAX_STACK_DEPTH * 8] = "main";
    for (int depth = 1; depth < MAX_STACK_DEPTH; depth++)
        snprintf(calls + strlen(calls), sizeof calls - strlen(calls), " f%d", depth);
    park(&scene, 0, 0, RESOURCE_MUTEX, calls);
    open_flame_graph(&scene);
    assert_non_null(find(&scene, "rows below"));
    press(&scene, INPUT_END, 1);
    assert_non_null(find(&scene, "\n▏f255\n▶[mutex"));
    assert_null(find(&scene, "rows below"));
    press(&scene, INPUT_HOME, 1);
    assert_non_null(find(&scene, "\n▶all "));
    end(&scene);
}

TEST(one_thread_that_is_held_up_among_hundreds_can_be_reached_in_the_flame_graph)
{
    struct scene scene;
    begin(&scene);
    park(&scene, 0, 0, RESOURCE_MUTEX, "main rare");
    park(&scene, 1, 250, RESOURCE_MUTEX, "main common");
    open_flame_graph(&scene);
    press(&scene, INPUT_DOWN, 3);
    press(&scene, INPUT_RIGHT, 1);
    assert_non_null(find(&scene, "\nrare (app.c:7)\n1.00 threads, 0.4% of all"));
    end(&scene);
}

TEST(a_state_too_small_for_a_column_can_be_reached_in_the_flame_graph)
{
    struct scene scene;
    begin(&scene);
    park(&scene, 0, 0, RESOURCE_MUTEX, "main post_entry");
    park(&scene, 1, 250, RESOURCE_CONDVAR, "worker take_job");
    add_sleeper(&scene);
    open_flame_graph(&scene);
    assert_non_null(find(&scene, "\n▏▏idle\n"));
    press(&scene, INPUT_DOWN, 1);
    press(&scene, '\n', 1);
    assert_non_null(find(&scene, "\n▏post_entry\n"));
    end(&scene);
}

TEST(any_keys_in_the_flame_graph_at_any_size_give_a_page_of_that_height)
{
    static const int keys[] = {INPUT_UP,
                               INPUT_DOWN,
                               INPUT_DOWN,
                               INPUT_LEFT,
                               INPUT_RIGHT,
                               INPUT_END,
                               INPUT_PAGE_UP,
                               INPUT_WHEEL_DOWN,
                               INPUT_CLICK,
                               INPUT_CLICK,
                               INPUT_BACKSPACE,
                               '\n',
                               'm',
                               'i',
                               'f',
                               't'};
    static const char *const stacks[] = {"a", "a b", "a b c d e f g h i", "b 日本語の名前 c",
                                         "b a"};
    struct scene scene;
    begin(&scene);
    open_flame_graph(&scene);
    uint64_t seed = 1;
    for (int i = 0; i < 3000; i++) {
        if (i % 100 == 50) {
            int first = (int)unit_random(&seed, 100);
            park(&scene, first, first + (int)unit_random(&seed, 100),
                 unit_random(&seed, 2) ? RESOURCE_MUTEX : RESOURCE_CONDVAR,
                 stacks[unit_random(&seed, ARRAY_LEN(stacks))]);
            pass_time(&scene);
        }
        int width = 1 + (int)unit_random(&seed, unit_random(&seed, 2) ? 12 : 400);
        int height = 2 + (int)unit_random(&seed, 60);
        assert_int_equal(ui_compose(scene.ui, width, height)->line_ends.len, height);
        ui_input(scene.ui, (struct input){keys[unit_random(&seed, ARRAY_LEN(keys))],
                                          (int)unit_random(&seed, (uint64_t)width),
                                          (int)unit_random(&seed, (uint64_t)height)});
    }
    end(&scene);
}
