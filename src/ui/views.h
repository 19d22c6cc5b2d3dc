/* The views, for the table in ui.c. Other files refer to a view by its id. */
#pragma once

#include "state.h"

extern const struct view threads_view, waits_view, locks_view, stacks_view, timeline_view,
    findings_view, chains_view, flame_view;
extern const struct view thread_detail_view, wait_detail_view, lock_detail_view, stack_detail_view,
    help_view, sort_menu, picker_view;
