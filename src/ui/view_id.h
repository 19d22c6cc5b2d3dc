/* Views link to each other by id, so that no view's file depends on another's. To add a view, add
 * an id here, declare it in views.h, and add a row to `views` in ui.c. */
#pragma once

enum view_id {
    VIEW_NONE = 0,
    VIEW_THREADS,
    VIEW_WAITS,
    VIEW_LOCKS,
    VIEW_STACKS,
    VIEW_TIMELINE,
    VIEW_FINDINGS,
    VIEW_CHAINS,
    VIEW_FLAME,
    VIEW_THREAD_DETAIL,
    VIEW_WAIT_DETAIL,
    VIEW_LOCK_DETAIL,
    VIEW_STACK_DETAIL,
    VIEW_HELP,
    VIEW_SORT_MENU,
    VIEW_PICKER,
};
