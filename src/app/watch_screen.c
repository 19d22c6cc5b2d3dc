#include "threadtop/app/watch.h"
#include "threadtop/collect/collector.h"
#include "threadtop/ui/ui.h"

/* How soon a frame is offered again to a terminal that did not take it. */
#define RETRY (100 * MILLISECOND)

static const struct page *compose(struct terminal *terminal, struct ui *ui)
{
    int width = 0, height = 0;
    terminal_size(terminal, &width, &height);
    return ui_compose(ui, width, height);
}

/* A key acts on the frame that the one before it led to, even if that is never drawn. */
static enum outcome take_keys(struct terminal *terminal, struct ui *ui)
{
    struct input input;
    for (bool first = true; terminal_read(terminal, &input); first = false) {
        if (!first)
            compose(terminal, ui);
        enum outcome outcome = ui_input(ui, input);
        if (outcome == OUTCOME_REDRAW)
            terminal_resync(terminal);
        else if (outcome != OUTCOME_STAY)
            return outcome;
    }
    return OUTCOME_STAY;
}

void watch_on_screen(struct watch *watch)
{
    const struct options *options = watch->options;
    struct terminal *terminal = watch->events->terminal;
    watch_step(watch, false);
    struct ui *ui = ui_new(watch->model, &(struct ui_options){options->listing, options->interval,
                                                              collector_kernel_stack});
    long refreshes = 0;
    for (bool stale = true; !watch->failed;) {
        if (stale)
            stale = !terminal_show(terminal, compose(terminal, ui));
        bool limited = options->refreshes || options->duration != NEVER;
        if (limited &&
            (watch->source->ended || (options->refreshes && refreshes >= options->refreshes)))
            break;

        unsigned happened = watch_wait(watch, stale ? clock_now() + RETRY : NEVER);
        if (happened & HAPPENED_STOP)
            break;
        if (happened & HAPPENED_KEYS && take_keys(terminal, ui) != OUTCOME_STAY)
            break;
        stale |= happened & (HAPPENED_KEYS | HAPPENED_REDRAW);
        if (watch_step(watch, happened & HAPPENED_CHILD) && ui_refresh(ui, watch->source->ended)) {
            stale = true;
            refreshes++;
        }
    }
    ui_free(ui);
}
