#include "threadtop/report/look.h"

/* A cell is idle only if next to nothing else happened in it. */
#define BUSY_SHARE 0.1

enum { MAX_STRIP_MEMBERS = 64 }; /* a larger pool is drawn from this many, spread over it */

style look_of_state(enum state state)
{
    static const style looks[STATES] = {
        [STATE_RUNNING] = HUE_GREEN, [STATE_RUNNABLE] = HUE_AMBER, [STATE_FUTEX] = HUE_MAGENTA,
        [STATE_IO] = HUE_BLUE,       [STATE_KERNEL] = HUE_RED,     [STATE_SLEEP] = HUE_TEAL,
        [STATE_STOPPED] = BOLD,      [STATE_UNKNOWN] = PLAIN,
    };
    return looks[state];
}

style look_of_wait(const struct wait_row *wait)
{
    return wait->verdict.idle == IDLE_YES ? DIM : look_of_state(wait->verdict.state);
}

const char *look_wait_label(const struct wait_row *wait, struct arena *arena)
{
    return arena_printf(arena, "%s%s%s%s", wait->verdict.reason,
                        wait->verdict.idle == IDLE_YES ? " (idle)" : "", wait->target ? " " : "",
                        wait->target ? wait->target : "");
}

struct range look_cell(nanos end, nanos step, int cells, int cell)
{
    nanos from = ((end - 1) / step - (cells - 1 - cell)) * step;
    return from < 0 ? (struct range){0}
                    : (struct range){from, from + step < end ? from + step : end};
}

static void put_activity(struct page *page, const struct activity *activity)
{
    enum state top = STATE_RUNNING;
    double busy = 0, idle = 0;
    for (enum state state = 0; state < STATES; state++) {
        busy += activity->busy[state];
        idle += activity->idle[state];
        top = activity->busy[state] > activity->busy[top] ? state : top;
    }
    if (busy + idle <= 0)
        page_put(page, PLAIN, " ");
    else if (busy < BUSY_SHARE * (busy + idle))
        page_put(page, DIM, ".");
    else
        page_put(page, look_of_state(top), (char[]){state_info[top].letter, '\0'});
}

void look_strip(const struct canvas *canvas, const struct thread_row *row, nanos end, nanos step,
                int cells)
{
    const uint64_t *keys = row->member_keys ? row->member_keys : &row->key;
    size_t count = row->member_keys ? row->members : 1;
    size_t stride = (count + MAX_STRIP_MEMBERS - 1) / MAX_STRIP_MEMBERS;
    for (int cell = 0; cell < cells; cell++) {
        struct activity activity = {0};
        for (size_t i = 0; i < count; i += stride)
            model_activity(canvas->model, keys[i], look_cell(end, step, cells, cell), &activity);
        put_activity(canvas->page, &activity);
    }
}
