/* To add a key, add a row to `bindings`: the help and the key bar are made from it. */
#include "keys.h"

#include "threadtop/base/number.h"
#include "timeline.h"

#include <assert.h>
#include <limits.h>
#include <string.h>

enum { CONTROL_L = 12, WHEEL_STEPS = 3, HELP_INDENT = 20 };

static void go_back(struct ui *ui, int unused)
{
    if (ui->depth)
        ui->depth--;
    else
        ui->filter[0] = '\0';
}

static void toggle_help(struct ui *ui, int unused)
{
    if (ui_screen(ui)->id == VIEW_HELP)
        ui->depth--;
    else
        ui_open(ui, VIEW_HELP, 0);
}

static void show_tab(struct ui *ui, int key)
{
    size_t tab = key == '\t'             ? (ui->tab + 1) % TABS
                 : key == INPUT_BACK_TAB ? (ui->tab + TABS - 1) % TABS
                                         : (size_t)(key - '1');
    ui->tab = tab < TABS ? tab : ui->tab;
    ui->depth = 0;
}

static void move(struct ui *ui, int key)
{
    struct position *position = &ui_screen(ui)->position;
    long steps = key == INPUT_HOME || key == INPUT_END              ? LONG_MAX
                 : key == INPUT_PAGE_UP || key == INPUT_PAGE_DOWN   ? (long)position->room
                 : key == INPUT_WHEEL_UP || key == INPUT_WHEEL_DOWN ? WHEEL_STEPS
                                                                    : 1;
    bool up = key == INPUT_UP || key == INPUT_PAGE_UP || key == INPUT_HOME || key == INPUT_WHEEL_UP;
    body_move(&ui->body, position, up ? -steps : steps);
}

static void shift_columns(struct ui *ui, int key)
{
    struct screen *screen = ui_screen(ui);
    const struct layout *layout = ui->body.heading;
    if (key == INPUT_LEFT) {
        if (screen->shift > 0)
            screen->shift--;
    } else if (layout && layout->count && screen->view->table) {
        const struct table *table = screen->view->table;
        bool at_end = layout->places[layout->count - 1].column == &table->columns[table->count - 1];
        if (!at_end && (size_t)screen->shift < table->count)
            screen->shift++;
    }
}

static void open_selected(struct ui *ui, int unused)
{
    const struct item *item = body_selected(&ui->body, &ui_screen(ui)->position);
    if (item && item->opens != VIEW_NONE)
        ui_open(ui, item->opens, item->subject ? item->subject : item->key);
}

static void sort_by_key(struct ui *ui, int key)
{
    const struct table *table = ui_screen(ui)->view->table;
    const char *name = key == 'P' ? "running" : key == 'T' ? "time" : key == 'N' ? "tid" : "state";
    const struct column *column = table ? table_column(table, name) : NULL;
    if (column)
        ui_screen(ui)->order = (struct order){column};
}

static void sort_by_neighbour(struct ui *ui, int key)
{
    struct screen *screen = ui_screen(ui);
    const struct table *table = screen->view->table;
    if (!table)
        return;
    size_t index = (size_t)(screen->order.column - table->columns);
    do
        index = (index + (key == '>' ? 1 : table->count - 1)) % table->count;
    while (!column_sorts(&table->columns[index]));
    screen->order = (struct order){&table->columns[index]};
}

static void choose_sort(struct ui *ui, int unused)
{
    if (ui_screen(ui)->view->table)
        ui_open(ui, VIEW_SORT_MENU, 0);
}

static void reverse_sort(struct ui *ui, int unused)
{
    ui_screen(ui)->order.reverse = !ui_screen(ui)->order.reverse;
}

static void open_prompt(struct ui *ui, int key)
{
    ui->prompt_kind = key == 'd' ? PROMPT_INTERVAL : PROMPT_FILTER;
    snprintf(ui->prompt.text, sizeof ui->prompt.text, "%s", key == 'd' ? "" : ui->filter);
}

static void toggle_rows(struct ui *ui, int key)
{
    struct selection *selection = &ui->options.listing.selection;
    bool *flag = key == 'i' ? &selection->hide_idle : &selection->fold;
    *flag = !*flag;
    ui->folding_chosen |= key == 'g';
}

static void next_window(struct ui *ui, int unused)
{
    static const nanos windows[] = {0, 5 * SECOND, 30 * SECOND, NEVER};
    size_t at = 0;
    while (at < ARRAY_LEN(windows) && windows[at] != ui->window)
        at++;
    assert(at < ARRAY_LEN(windows));
    ui->window = windows[(at + 1) % ARRAY_LEN(windows)];
    ui->window_chosen = true;
    ui_summarize(ui);
}

static void toggle_pause(struct ui *ui, int unused)
{
    ui->moment = ui->moment == NEVER ? slot_floor(ui->summary->range.to) : NEVER;
    if (ui->moment == NEVER && !ui->window_chosen)
        ui->window = ui_first_window(ui);
    ui->timeline.scrolled = false;
    ui_refresh(ui, true);
}

static void make_request(struct ui *ui, int key)
{
    ui->requests |= key == 'W' ? REQUEST_SAVE_REPORT : REQUEST_TOGGLE_CHILDREN;
}

enum { MAX_KEYS = 9 };

static const struct binding {
    int keys[MAX_KEYS];
    void (*act)(struct ui *ui, int key); /* NULL quits */
    const char *label, *help;            /* NULL keeps it out of the help */
    const char *bar;                     /* NULL keeps it off the key bar */
    enum { ALWAYS, IN_TABLE, IN_DETAIL, ON_LINK, MORE_BELOW } where; /* when the key bar shows it */
    bool needs_target; /* disabled in the picker, which has no states, views or time */
} bindings[] = {
    {{'h', '?', INPUT_F(1)}, toggle_help, "h ? F1", "this help", "F1 Help"},
    {{'1', '2', '3', '4', '5', '6', '7', '\t', INPUT_BACK_TAB},
     show_tab,
     "1 to 7, Tab",
     "choose a view",
     .needs_target = true},
    {{INPUT_PAGE_DOWN, INPUT_PAGE_UP, INPUT_UP, INPUT_DOWN, INPUT_HOME, INPUT_END, INPUT_WHEEL_UP,
      INPUT_WHEEL_DOWN},
     move,
     "Up Down",
     "move; also PgUp, PgDn, Home, End and the mouse",
     "PgDn More",
     MORE_BELOW},
    {{INPUT_LEFT, INPUT_RIGHT}, shift_columns, "Left Right", "show the columns that do not fit"},
    {{'/', '\\', INPUT_F(4)},
     open_prompt,
     "/ \\ F4",
     "filter by name, id, state, reason, wait channel or function",
     "F4 Filter",
     IN_TABLE},
    {{INPUT_F(6)},
     choose_sort,
     "F6",
     "choose the sort column; or click on a heading",
     "F6 Sort",
     IN_TABLE},
    {{'s'},
     sort_by_key,
     "s",
     "sort by wait state: running, runnable, held up, idle",
     "s By state",
     IN_TABLE,
     .needs_target = true},
    {{'P', 'T', 'N'}, sort_by_key, "P T N", "sort by CPU, CPU time or id"},
    {{'<', '>'}, sort_by_neighbour, "< >", "sort by the previous or next column"},
    {{'R', 'I'}, reverse_sort, "R I", "reverse the order"},
    {{'\n'}, open_selected, "Enter", "the selected row in detail", "Enter Detail", ON_LINK},
    {{INPUT_ESCAPE, INPUT_BACKSPACE},
     go_back,
     "Esc",
     "back; clear the filter; return to the list of processes",
     "Esc Back",
     IN_DETAIL},
    {{'W'},
     make_request,
     "W",
     "write the report of this window to a new file",
     "W Save",
     .needs_target = true},
    {{'i'},
     toggle_rows,
     "i",
     "hide idle threads and waits",
     "i Idle",
     IN_TABLE,
     .needs_target = true},
    {{'g'},
     toggle_rows,
     "g",
     "fold each pool (worker-*) into one row, or list every thread",
     "g Group",
     IN_TABLE,
     .needs_target = true},
    {{'w'},
     next_window,
     "w",
     "window: 5 s, 30 s, since the start, last refresh",
     "w Window",
     .needs_target = true},
    {{'d'}, open_prompt, "d", "set the refresh interval", .needs_target = true},
    {{'Z', ' '},
     toggle_pause,
     "Z Space",
     "pause the screen; sampling goes on",
     "Z Pause",
     .needs_target = true},
    {{',', '.'},
     timeline_step,
     ", .",
     "step back and forward in time; Z returns to the present",
     .needs_target = true},
    {{'c'},
     make_request,
     "c",
     "follow the process's descendants, or stop",
     "c Children",
     .needs_target = true},
    {{'q', INPUT_F(10)}, NULL, "q F10", "quit"},
};

static bool applies(const struct ui *ui, const struct binding *binding)
{
    return !binding->needs_target || !ui->options.picker_rows;
}

static void handle_prompt_key(struct ui *ui, int key)
{
    enum answer answer = prompt_input(&ui->prompt, key);
    double seconds = 0;
    if (ui->prompt_kind == PROMPT_FILTER) {
        memcpy(ui->filter, ui->prompt.text, sizeof ui->filter);
    } else if (answer == ANSWER_GIVEN && *ui->prompt.text) {
        if (number_seconds(ui->prompt.text, &seconds) && seconds >= seconds_of(SLOT))
            ui->options.interval = nanos_of(seconds);
        else
            ui->message = "The interval is a number of seconds, 0.1 or more";
    }
    if (answer != ANSWER_PENDING)
        ui->prompt_kind = PROMPT_NONE;
}

/* Handles a click. Returns the key that it is equivalent to, or 0. */
static int click(struct ui *ui, struct input input)
{
    VEC_EACH (button, ui->buttons)
        if (input.y == button->y && input.x >= button->left && input.x < button->right)
            return button->key;
    size_t line = (size_t)input.y - ui->body_y;
    if (line >= ui->body_height)
        return 0;
    struct screen *screen = ui_screen(ui);
    if (screen->view->click)
        return screen->view->click(ui, input.x, line);
    const struct column *column = body_column_at(&ui->body, line, input.x);
    if (column && column_sorts(column))
        screen->order =
            (struct order){column, column == screen->order.column && !screen->order.reverse};
    return body_click(&ui->body, &screen->position, line) ? '\n' : 0;
}

enum outcome ui_input(struct ui *ui, struct input input)
{
    ui->message = NULL;
    ui->composed = false;
    if (ui->prompt_kind != PROMPT_NONE) {
        handle_prompt_key(ui, input.key);
        return OUTCOME_STAY;
    }
    int key = input.key == INPUT_CLICK ? click(ui, input) : input.key;
    const struct view *view = ui_screen(ui)->view;
    if (!key || (view->input && view->input(ui, key)))
        return OUTCOME_STAY;
    if (key == INPUT_ESCAPE && !ui->depth && !*ui->filter)
        return OUTCOME_BACK;
    ARRAY_EACH (binding, bindings) {
        ARRAY_EACH (bound, binding->keys) {
            if (*bound != key || !applies(ui, binding))
                continue;
            if (!binding->act)
                return OUTCOME_QUIT;
            binding->act(ui, key);
            return OUTCOME_STAY;
        }
    }
    return key == CONTROL_L ? OUTCOME_REDRAW : OUTCOME_STAY;
}

/* Draws "F1 Help" as a bold F1 and a plain Help, unless fewer than `reserved` columns would
 * remain. */
static void put_hint(struct ui *ui, const char *hint, int len, int key, int reserved)
{
    struct page *page = &ui->page;
    int left = page->column, name = (int)strcspn(hint, " ");
    if (len + reserved > page_room(page))
        return;
    page_printf(page, BOLD, "%.*s", name, hint);
    page_printf(page, PLAIN, "%.*s", len - name, hint + name);
    ui_add_button(ui, left, key);
    page_pad(page, PLAIN, page->column + 2);
}

static void put_hints(struct ui *ui)
{
    static const char quit[] = "q Quit";
    const int reserved = (int)strlen(quit) + 2;
    struct screen *screen = ui_screen(ui);
    const struct item *item = body_selected(&ui->body, &screen->position);
    const bool shown[] = {[ALWAYS] = true,
                          [IN_TABLE] = screen->view->table && !ui->depth,
                          [IN_DETAIL] = ui->depth,
                          [ON_LINK] = item && item->opens != VIEW_NONE,
                          [MORE_BELOW] =
                              !screen->view->table &&
                              screen->position.top + screen->position.room < ui->body.items.len};
    ARRAY_EACH (binding, bindings) {
        if (binding->bar && shown[binding->where] && applies(ui, binding))
            put_hint(ui, binding->bar, (int)strlen(binding->bar), binding->keys[0], reserved);
        /* The view's own keys, separated by '|', come right after the help key. */
        for (const char *own = binding == bindings ? screen->view->keys : NULL; own && *own;) {
            int len = (int)strcspn(own, "|");
            put_hint(ui, own, len, own[1] == ' ' ? own[0] : 0, reserved);
            own += len + (own[len] == '|');
        }
    }
    put_hint(ui, quit, (int)strlen(quit), 'q', 0);
}

void keys_draw_bar(struct ui *ui)
{
    if (ui->prompt_kind == PROMPT_FILTER)
        prompt_draw(&ui->prompt, &ui->page, "Filter");
    else if (ui->prompt_kind == PROMPT_INTERVAL)
        prompt_draw(&ui->prompt, &ui->page,
                    arena_printf(&ui->scratch, "Seconds between refreshes (now %g)",
                                 seconds_of(ui->options.interval)));
    else if (ui->message)
        page_put(&ui->page, REVERSE, ui->message);
    else
        put_hints(ui);
    page_newline(&ui->page);
}

void keys_draw_help(const struct ui *ui, struct page *page)
{
    ARRAY_EACH (binding, bindings) {
        page_printf(page, BOLD, "  %s", binding->label);
        page_pad(page, PLAIN, HELP_INDENT);
        page_wrap(page, PLAIN, binding->help, INT_MAX);
    }
    ARRAY_EACH (id, tab_views) {
        const struct view *view = ui->views[*id];
        if (!view->help)
            continue;
        page_printf(page, BOLD, "  in %s", view->title);
        page_pad(page, PLAIN, HELP_INDENT);
        page_wrap(page, PLAIN, view->help, INT_MAX);
    }
}
