#include "threadtop/ui/terminal.h"

#include "keyboard.h"
#include "nonblocking_tty.h"
#include "threadtop/base/map.h"
#include "threadtop/base/text.h"

#include <curses.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum {
    FUNCTION_KEYS = 12,
    DELETE = 127,
    GREY_PAIR = HUES,
};

struct terminal {
    SCREEN *screen;
    struct keyboard keyboard;
    struct nonblocking_tty output;
    attr_t hues[HUES], dim;
    VEC(uint64_t) lines; /* a hash of each line on screen; empty to force a full redraw */
};

static const int crash_signals[] = {SIGABRT, SIGSEGV, SIGILL, SIGFPE};

/* The modes and escape codes that restore the terminal after a crash. They are global and prepared
 * in advance, because a signal handler takes no argument and cannot call ncurses. */
static struct {
    struct termios modes;
    char codes[256];
} crash_reset;

static void on_crash(int number)
{
    tcsetattr(STDOUT_FILENO, TCSANOW, &crash_reset.modes);
    ssize_t written = write(STDOUT_FILENO, crash_reset.codes, strlen(crash_reset.codes));
    (void)written;
    raise(number);
}

static void prepare_crash_reset(const struct termios *modes)
{
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    crash_reset.modes = *modes;
    snprintf(crash_reset.codes, sizeof crash_reset.codes, "%s",
             has_mouse() ? "\033[?1006;1000l" : "");
    ARRAY_EACH (name, capabilities) {
        const char *code = tigetstr(*name);
        size_t len = strlen(crash_reset.codes);
        if (code) /* "$<" begins a delay */
            snprintf(crash_reset.codes + len, sizeof crash_reset.codes - len, "%.*s",
                     (int)strcspn(code, "$"), code);
    }
    ARRAY_EACH (number, crash_signals)
        sigaction(*number, &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_RESETHAND},
                  NULL);
}

bool terminal_usable(void)
{
    const char *name = getenv("TERM");
    return isatty(STDOUT_FILENO) && name && *name && strcmp(name, "dumb") != 0 &&
           strcmp(name, "unknown") != 0;
}

static void choose_colors(struct terminal *terminal)
{
    /* With 256 colours, use middle tones, which are readable on both black and white. With 8, avoid
     * blue and yellow, which are each unreadable on one of them. The background is never
     * changed. */
    static const struct {
        short of_256, of_8;
    } colors[HUES + 1] = {
        [HUE_GREEN] = {34, COLOR_GREEN},
        [HUE_AMBER] = {172, -1},
        [HUE_MAGENTA] = {170, COLOR_MAGENTA},
        [HUE_BLUE] = {33, COLOR_CYAN},
        [HUE_RED] = {196, COLOR_RED},
        [HUE_TEAL] = {37, -1},
        [GREY_PAIR] = {244, -1},
    };
    if (!has_colors() || start_color() == ERR || use_default_colors() == ERR)
        return;
    bool rich = COLORS == 256;
    for (int pair = 1; pair <= GREY_PAIR; pair++)
        init_pair((short)pair, (short)(rich ? colors[pair].of_256 : colors[pair].of_8), -1);
    for (int hue = 1; hue < HUES; hue++)
        terminal->hues[hue] = COLOR_PAIR(hue);
    if (rich)
        terminal->dim = COLOR_PAIR(GREY_PAIR);
    else
        terminal->hues[HUE_AMBER] |= A_BOLD;
}

struct terminal *terminal_open(bool color, bool shared, struct error *error)
{
    struct keyboard keyboard;
    if (!keyboard_open(&keyboard, shared)) {
        error_format(error, "cannot read keys from /dev/tty: %s; try --report", strerror(errno));
        keyboard_close(&keyboard);
        return NULL;
    }
    /* A host often has no terminfo entry for a newer terminal. Those all accept xterm's codes. */
    const char *const names[] = {getenv("TERM"), "xterm-256color", "xterm", "vt100"};
    struct termios modes = {0};
    tcgetattr(STDOUT_FILENO, &modes);
    struct terminal *terminal = NEW(struct terminal);
    *terminal = (struct terminal){.keyboard = keyboard, .dim = A_DIM};
    if (!nonblocking_tty_open(&terminal->output)) {
        error_format(error, "cannot set up the screen: %s; try -b", strerror(errno));
        terminal_close(terminal);
        return NULL;
    }
    for (size_t i = 0; i < ARRAY_LEN(names) && !terminal->screen; i++)
        terminal->screen = newterm(names[i], terminal->output.file, keyboard.file);
    if (!terminal->screen) {
        error_format(error, "this host has no terminfo entry for TERM or for xterm; try -b");
        terminal_close(terminal);
        return NULL;
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    mouseinterval(0);
    keyboard_set_modes(&keyboard);
    def_prog_mode();
    if (color)
        choose_colors(terminal);
    prepare_crash_reset(&modes);
    return terminal;
}

void terminal_close(struct terminal *terminal)
{
    if (!terminal)
        return;
    if (terminal->screen) {
        terminal_suspend(terminal);
        delscreen(terminal->screen);
        ARRAY_EACH (number, crash_signals)
            signal(*number, SIG_DFL);
    }
    nonblocking_tty_close(&terminal->output);
    keyboard_close(&terminal->keyboard);
    VEC_FREE(terminal->lines);
    free(terminal);
}

int terminal_fd(const struct terminal *terminal)
{
    return terminal->keyboard.tty;
}

static struct input read_mouse(void)
{
    MEVENT event;
    if (getmouse(&event) != OK)
        return (struct input){0};
    int key = event.bstate & BUTTON1_PRESSED   ? INPUT_CLICK
              : event.bstate & BUTTON4_PRESSED ? INPUT_WHEEL_UP
              : event.bstate & BUTTON5_PRESSED ? INPUT_WHEEL_DOWN
                                               : 0;
    return (struct input){key, event.x, event.y};
}

static int special_key(wint_t code)
{
    static const struct {
        wint_t code;
        int key;
    } keys[] = {
        {KEY_UP, INPUT_UP},         {KEY_DOWN, INPUT_DOWN},
        {KEY_LEFT, INPUT_LEFT},     {KEY_RIGHT, INPUT_RIGHT},
        {KEY_PPAGE, INPUT_PAGE_UP}, {KEY_NPAGE, INPUT_PAGE_DOWN},
        {KEY_HOME, INPUT_HOME},     {KEY_END, INPUT_END},
        {KEY_BTAB, INPUT_BACK_TAB}, {KEY_BACKSPACE, INPUT_BACKSPACE},
        {KEY_ENTER, '\n'},
    };
    ARRAY_EACH (key, keys)
        if (key->code == code)
            return key->key;
    return code > KEY_F0 && code <= KEY_F(FUNCTION_KEYS) ? INPUT_F((int)(code - KEY_F0)) : 0;
}

/* Called after an Esc. Consumes an escape sequence that terminfo does not list, so that its bytes
 * are not taken for keys. */
static int read_escaped(void)
{
    wint_t code = 0;
    int kind = get_wch(&code);
    if (kind == OK && (code == '[' || code == 'O')) {
        char name[16] = "";
        for (size_t len = 0; get_wch(&code) == OK;) {
            name[len] = (char)code;
            if (len + 2 < sizeof name)
                len++;
            if (code >= '@')
                break;
        }
        /* Terminals that call themselves xterm disagree on these two. */
        return text_listed("H 1~ 7~", name)   ? INPUT_HOME
               : text_listed("F 4~ 8~", name) ? INPUT_END
                                              : 0;
    }
    if (kind == OK)
        unget_wch((wchar_t)code);
    else if (kind == KEY_CODE_YES)
        ungetch((int)code);
    return INPUT_ESCAPE;
}

bool terminal_read(struct terminal *terminal, struct input *input)
{
    keyboard_fetch(&terminal->keyboard);
    wint_t code = 0;
    int kind = get_wch(&code);
    if (kind == KEY_CODE_YES)
        *input = code == KEY_MOUSE ? read_mouse() : (struct input){special_key(code)};
    else if (code == INPUT_ESCAPE)
        *input = (struct input){read_escaped()};
    else if (code == DELETE || code == '\b')
        *input = (struct input){INPUT_BACKSPACE};
    else
        *input = (struct input){code == '\r' ? '\n' : (int)code};
    return kind != ERR;
}

void terminal_size(const struct terminal *terminal, int *width, int *height)
{
    getmaxyx(stdscr, *height, *width);
}

static attr_t attributes_of(const struct terminal *terminal, style text_style)
{
    return (text_style & DIM ? terminal->dim : terminal->hues[text_style & HUE_MASK]) |
           (text_style & BOLD ? A_BOLD : 0) | (text_style & REVERSE ? A_REVERSE : 0);
}

bool terminal_ready(struct terminal *terminal)
{
    return nonblocking_tty_send(&terminal->output);
}

/* Skips a line whose hash is unchanged, which is much cheaper than ncurses' own comparison. Returns
 * whether the line changed. */
static bool put_line(struct terminal *terminal, const struct page *page, size_t line)
{
    bool blank = line >= page->line_ends.len;
    size_t first = blank ? 0 : page_line_start(page, line),
           end = blank ? 0 : page->line_ends.at[line];
    uint64_t hash = 0;
    for (size_t i = first; i < end; i++) {
        const struct span *span = &page->spans.at[i];
        hash = hash_bytes(hash_number(hash, span->style), page->text.at + span->offset, span->len);
    }
    if (line == terminal->lines.len)
        VEC_PUSH(terminal->lines, hash);
    else if (terminal->lines.at[line] == hash)
        return false;
    terminal->lines.at[line] = hash;

    move((int)line, 0);
    clrtoeol();
    for (size_t i = first; i < end; i++) {
        const struct span *span = &page->spans.at[i];
        attrset(attributes_of(terminal, span->style));
        addnstr(page->text.at + span->offset, (int)span->len);
    }
    return true;
}

bool terminal_show(struct terminal *terminal, const struct page *page)
{
    bool changed = false;
    for (int line = 0; line < LINES; line++)
        changed |= put_line(terminal, page, (size_t)line);
    if (!changed)
        return true;
    wnoutrefresh(stdscr);
    /* After a suspend, doupdate restores the terminal's modes, so it needs the real terminal. */
    if (isendwin())
        doupdate();
    else
        nonblocking_tty_capture(&terminal->output, doupdate);
    return terminal->output.sent == terminal->output.size;
}

void terminal_suspend(struct terminal *terminal)
{
    nonblocking_tty_discard(&terminal->output);
    endwin();
}

void terminal_resync(struct terminal *terminal)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    terminal->lines.len = 0;
    clearok(curscr, TRUE);
    wnoutrefresh(stdscr); /* otherwise get_wch would refresh, with a blocking write */
}
