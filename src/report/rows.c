/* Picks the rows that the user asked for. */
#include "pools.h"
#include "threadtop/report/describe.h"
#include "threadtop/report/tables.h"

#include <string.h>

/* Less than this is the rounding of the counters. */
#define NOTABLE_SHORT_LIVED 0.05
#define NOTABLE_GROUP 0.5 /* mean goroutines */
#define MIN_WAITERS 0.005 /* less rounds to 0.00 */

static int compare_keys(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

bool thread_row_includes(const struct thread_row *row, uint64_t key)
{
    if (!row->member_keys)
        return row->key == key;
    return bsearch(&key, row->member_keys, row->members, sizeof key, compare_keys) != NULL;
}

bool filter_in(const char *text, const char *filter)
{
    return text && strcasestr(text, filter);
}

static bool site_matches(const struct call_site *site, const char *filter)
{
    struct arena arena = {0};
    bool matches =
        filter_in(describe_in_site(site, &arena) + (site->frame ? strlen(" in ") : 0), filter);
    arena_free(&arena);
    return matches;
}

static bool place_matches(const struct thread_row *row, const char *filter)
{
    struct arena arena = {0};
    struct call_site site = thread_row_site_in(row, row->main_wait);
    bool matches =
        site_matches(&site, filter) || filter_in(describe_thread_place(row, &arena), filter);
    arena_free(&arena);
    return matches;
}

static bool wait_matches(const struct wait_row *wait, const char *filter)
{
    struct arena arena = {0};
    bool matches = filter_in(wait->kind->label, filter) ||
                   filter_in(describe_wait_target(wait, &arena), filter) ||
                   filter_in(wait->wchan, filter) || filter_in(wait->syscall, filter);
    arena_free(&arena);
    return matches;
}

static bool lock_matches(const struct lock_row *lock, const char *filter)
{
    struct arena arena = {0};
    bool matches =
        filter_in(describe_lock(lock, &arena), filter) ||
        (lock->holders.len && filter_in(describe_holder(lock->holders.at, &arena), filter));
    arena_free(&arena);
    return matches;
}

static bool thread_matches(const struct thread_row *row, const char *filter)
{
    char id[16];
    snprintf(id, sizeof id, "%d", row->tid);
    const struct wait_row *wait = row->main_wait;
    return filter_in(row->name, filter) || filter_in(row->process->title, filter) ||
           filter_in(id, filter) || filter_in(state_info[row->state].name, filter) ||
           (wait && wait_matches(wait, filter)) || place_matches(row, filter);
}

static bool thread_wanted(const struct thread_row *row, const struct selection *selection)
{
    return !(selection->hide_idle && thread_row_is_idle(row)) &&
           (!selection_has_filter(selection) || thread_matches(row, selection->filter));
}

static void add_goroutines(const struct summary *summary, const struct selection *selection,
                           struct arena *arena, row_list *rows)
{
    VEC_EACH (group, summary->goroutines) {
        if (!group->main_wait || group->goroutines->system || group->mean_threads < NOTABLE_GROUP)
            continue;
        struct thread_row *row = ARENA_NEW(arena, struct thread_row);
        *row = *group;
        row->name = arena_printf(arena, "%s (%zu)", group->name, group->members);
        row->idle_share = wait_row_is_idle(group->main_wait);
        if (thread_wanted(row, selection))
            VEC_PUSH(*rows, row);
    }
}

void rows_of_threads(const struct summary *summary, const struct selection *selection,
                     struct arena *arena, row_list *rows)
{
    row_list groups = {0};
    if (selection->goroutines)
        add_goroutines(summary, selection, arena, &groups);
    rows->len = 0;
    VEC_EACH (row, summary->threads)
        if (thread_wanted(row, selection))
            VEC_PUSH(*rows, row);
    if (selection->fold || (selection->room && rows->len + groups.len > selection->room))
        pools_fold(rows, !selection->fold, arena);
    VEC_EACH (group, groups)
        VEC_PUSH(*rows, *group);
    VEC_FREE(groups);
    const struct thread_row *rest = &summary->short_lived;
    if (rest->mean_threads >= NOTABLE_SHORT_LIVED && thread_wanted(rest, selection))
        VEC_PUSH(*rows, rest);
}

const struct thread_row *rows_find_thread(const struct summary *summary,
                                          const struct selection *selection, uint64_t key,
                                          struct arena *arena)
{
    const struct thread_row *found = summary_thread(summary, key);
    struct selection folding = *selection;
    folding.room = 1;
    folding.goroutines = true;
    row_list rows = {0};
    for (int all = 0; all < 2 && !found; all++) {
        folding.fold = all;
        rows_of_threads(summary, &folding, arena, &rows);
        VEC_EACH (entry, rows)
            if (((const struct thread_row *)*entry)->key == key)
                found = *entry;
    }
    VEC_FREE(rows);
    return found;
}

void rows_of_waits(const struct summary *summary, const struct selection *selection, row_list *rows)
{
    rows->len = 0;
    VEC_EACH (entry, summary->waits) {
        const struct wait_row *wait = *entry;
        if (selection->hide_idle && wait_row_is_idle(wait))
            continue;
        if (!selection_has_filter(selection) || wait_matches(wait, selection->filter) ||
            site_matches(&wait->site, selection->filter) ||
            filter_in(state_info[wait->kind->state].name, selection->filter))
            VEC_PUSH(*rows, wait);
    }
}

void rows_of_locks(const struct summary *summary, const struct selection *selection, row_list *rows)
{
    rows->len = 0;
    VEC_EACH (entry, summary->locks) {
        const struct lock_row *lock = *entry;
        if (lock->waiters >= MIN_WAITERS &&
            (!selection_has_filter(selection) || lock_matches(lock, selection->filter)))
            VEC_PUSH(*rows, lock);
    }
}
