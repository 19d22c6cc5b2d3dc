#include "display.h"

#include "threadtop/collect/collector.h"

enum { KERNEL_STACK_SIZE = 4096 };

static void supply_kernel_stack(struct ui *ui)
{
    pid_t pid = 0, tid = 0;
    if (!ui_wants_kernel_stack(ui, &pid, &tid))
        return;
    char text[KERNEL_STACK_SIZE];
    bool readable = collector_kernel_stack(pid, tid, text, sizeof text);
    ui_set_kernel_stack(ui, readable ? text : NULL);
}

static const struct page *compose(const struct display *display)
{
    if (display->live)
        supply_kernel_stack(display->ui);
    int width = 0, height = 0;
    terminal_size(display->terminal, &width, &height);
    return ui_compose(display->ui, width, height);
}

bool display_draw(const struct display *display)
{
    return terminal_ready(display->terminal) && terminal_show(display->terminal, compose(display));
}

enum outcome display_take_keys(const struct display *display)
{
    for (struct input input; terminal_read(display->terminal, &input);) {
        /* Each key acts on the frame that the previous key produced, even if it is never drawn. */
        if (!ui_is_composed(display->ui))
            compose(display);
        enum outcome outcome = ui_input(display->ui, input);
        unsigned requests = ui_take_requests(display->ui);
        if (requests && display->serve)
            display->serve(display->context, display->ui, requests);
        if (outcome == OUTCOME_REDRAW)
            terminal_resync(display->terminal);
        else if (outcome != OUTCOME_STAY)
            return outcome;
    }
    return OUTCOME_STAY;
}
