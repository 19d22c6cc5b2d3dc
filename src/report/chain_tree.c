#include "chain_tree.h"

#include "pools.h"
#include "threadtop/report/describe.h"
#include "threadtop/report/tables.h"

#include <math.h>
#include <string.h>

#define MIN_WAITERS 0.05 /* less rounds to 0.0 */
/* Fewer threads than this may be only an error in the blockers' time, or waits that ended before
 * their look-up. They are left out if they are also no more than a small part of the largest. */
#define MIN_NOTABLE 0.5
#define SMALL_PART 0.05

struct forest {
    const struct summary *summary;
    struct arena *arena;
    VEC(struct waiters *) waiters;
    struct map waiters_by_key, blockers_by_key;
    VEC(struct branch *) branches;
};

/* Waits that lead nowhere and would read the same, as in two kernel functions, count as one. */
static uint64_t key_of(const struct wait_row *wait)
{
    if (wait->lock || wait->chain || wait->waking_process || wait->in_incident)
        return wait->lock ? wait->lock->key : wait->key;
    uint64_t key = hash_number(hash_text(hash_wait_target(wait), wait->kind->name), wait->idleness);
    return hash_number(hash_number(key, wait->goroutines), wait->site.key);
}

/* `wait` may be NULL, and so may the result. */
static struct waiters *waiters_in(const struct forest *forest, const struct wait_row *wait)
{
    return wait ? map_get(&forest->waiters_by_key, key_of(wait)) : NULL;
}

/* Those of which the thread is one while it is in the wait. Either argument may be NULL. */
static struct waiters *waiters_with(const struct forest *forest, const struct thread_row *thread,
                                    const struct wait_row *wait)
{
    struct waiters *all = waiters_in(forest, wait), *own = NULL;
    if (all && all->split && thread)
        own = map_get(&forest->waiters_by_key, hash_number(all->key, thread->key));
    return own ? own : all;
}

static struct waiters *waiters_for(const struct forest *forest, const struct lock_row *lock)
{
    return map_get(&forest->waiters_by_key, lock->key);
}

static struct waiters *new_waiters(struct forest *forest, uint64_t key, const struct wait_row *wait)
{
    struct waiters *waiters = ARENA_NEW(forest->arena, struct waiters);
    *waiters = (struct waiters){.key = key, .wait = wait, .one_pool = true};
    map_put(&forest->waiters_by_key, key, waiters);
    VEC_PUSH(forest->waiters, waiters);
    return waiters;
}

/* A lock's idle waiters count only if it has no others. */
static void add_wait(struct forest *forest, const struct wait_row *wait)
{
    struct waiters *waiters = waiters_in(forest, wait);
    if (!waiters)
        waiters = new_waiters(forest, key_of(wait), wait);
    if (wait_row_is_idle(waiters->wait) && !wait_row_is_idle(wait)) {
        waiters->wait = wait;
        waiters->mean_threads = 0;
    }
    if (wait_row_is_idle(wait) == wait_row_is_idle(waiters->wait))
        waiters->mean_threads += wait->mean_threads;
}

/* A deadlock's edge is true of one thread, but a wait's row may have others that wait for
 * something else: all joins at one site share a row. Only a lock's waiters all wait for one thing.
 */
static void split_off(struct forest *forest, const struct link *link)
{
    const struct wait_row *wait = summary_wait_of_link(forest->summary, link);
    const struct thread_row *row = summary_thread(forest->summary, link->thread);
    struct waiters *all = waiters_with(forest, row, wait);
    if (!all || all->only || wait->lock)
        return;
    struct waiters *own = new_waiters(forest, hash_number(all->key, row->key), wait);
    own->only = row;
    for (size_t i = 0; i < row->wait_time_count; i++)
        if (row->wait_times[i].wait == wait)
            own->mean_threads = row->wait_times[i].mean_threads;
    all->mean_threads -= own->mean_threads;
    all->split = true;
}

static bool same_pool(const char *a, const char *b)
{
    char pool_a[TITLE_SIZE], pool_b[TITLE_SIZE];
    pools_name(a, pool_a);
    pools_name(b, pool_b);
    return strcmp(pool_a, pool_b) == 0;
}

static void add_thread(struct waiters *waiters, const struct thread_row *row)
{
    if (waiters->first == row || waiters->other == row)
        return;
    if (waiters->threads++) {
        waiters->other = row;
        waiters->one_pool &= same_pool(waiters->first->name, row->name);
    } else {
        waiters->first = row;
    }
}

static void add_threads(struct forest *forest)
{
    const double passing = 0.01; /* of a wait's threads: too little to name it after */
    VEC_EACH (row, forest->summary->threads) {
        for (size_t i = 0; i < row->wait_time_count; i++) {
            const struct wait_time *time = &row->wait_times[i];
            struct waiters *waiters = waiters_with(forest, row, time->wait);
            if (waiters && time->mean_threads >= passing * fmin(waiters->mean_threads, 1))
                add_thread(waiters, row);
        }
    }
}

/* Waiters that wait for the same thread share its blocker. */
static void set_blocker(struct forest *forest, struct waiters *waiters, struct blocker found,
                        double mean_threads)
{
    found.key = hash_number(found.key, found.next ? found.next->key : 0);
    waiters->blocker = map_get(&forest->blockers_by_key, found.key);
    if (waiters->blocker)
        return;
    waiters->blocker = ARENA_NEW(forest->arena, struct blocker);
    *waiters->blocker = found;
    map_put(&forest->blockers_by_key, found.key, waiters->blocker);
    if (found.next)
        found.next->blockers += mean_threads;
}

/* A deadlock has edges, such as joins, that the graph of a range lacks. */
static void add_deadlock(struct forest *forest, const struct incident_row *incident)
{
    const struct summary *summary = forest->summary;
    for (size_t i = 0; i < incident->link_count; i++)
        split_off(forest, &incident->links[i]);
    for (size_t i = 0; i < incident->link_count; i++) {
        const struct link *link = &incident->links[i];
        const struct link *next = &incident->links[(i + 1) % incident->link_count];
        struct waiters *waiters = waiters_with(forest, summary_thread(summary, link->thread),
                                               summary_wait_of_link(summary, link));
        struct blocker found = {.key = next->thread,
                                .deadlock = incident,
                                .thread = summary_thread(summary, next->thread),
                                .wait = summary_wait_of_link(summary, next)};
        found.next = waiters_with(forest, found.thread, found.wait);
        if (waiters && !waiters->blocker && found.next)
            set_blocker(forest, waiters, found, 1);
    }
}

static const struct wait_node *node_of_blocker(const struct waiters *waiters)
{
    const struct wait_row *wait = waiters->wait;
    const struct wait_node *node = wait->lock ? wait->lock->chain : wait->chain;
    return node ? node->next : NULL;
}

/* A tree follows the graph, and ends in a wait only if that is held up. So blockers that wait for
 * one disk share a tree, and those that merely rest in the same way do not. */
static struct waiters *waiters_after(const struct forest *forest, const struct blocker *blocker)
{
    const struct wait_node *node = blocker->node;
    const struct wait_row *wait = blocker->wait;
    if (node->next && node->next->id.kind == NODE_LOCK)
        return waiters_for(forest, node->next->id.subject);
    struct waiters *next = waiters_with(forest, blocker->thread, wait);
    if (!next)
        return NULL;
    bool goes_on = node_of_blocker(next) ? node->next != NULL : !wait_row_is_idle(wait);
    return goes_on ? next : NULL;
}

/* A thread may sleep under one lock, and run in different functions under two others. Blockers with
 * one key share one description, so the key of a holder at the root includes what it does. */
static uint64_t key_of_holder(const struct blocker *holder, const struct holder_activity *held)
{
    uint64_t key = holder->thread->key;
    if (holder->next)
        return key;
    key = hash_text(hash_number(key, held->state), held->function.name);
    return hash_number(hash_number(key, held->wait ? key_of(held->wait) : 0), held->site.key);
}

static void add_blocker(struct forest *forest, struct waiters *waiters,
                        const struct wait_node *node)
{
    struct blocker found = {.key = ~waiters->key, .node = node};
    double mean_threads = 1;
    if (node->id.kind == NODE_HOLDER) {
        const struct lock_row *lock = node->id.subject;
        found.wait = lock->held.wait;
        if (lock_row_has_sole_holder(lock))
            found.thread = summary_thread(forest->summary, lock->holders.at->thread);
    } else if (node->id.kind == NODE_INFERRED) {
        const struct inferred *inferred = node->id.subject;
        found.wait = inferred->activity.wait;
        found.thread = inferred->goroutines ? NULL : inferred->thread;
        mean_threads = inferred->mean_threads;
    } else {
        found.thread = node->id.subject;
        found.wait = thread_row_is_busy(found.thread) ? NULL : found.thread->main_wait;
        found.key = hash_number(found.thread->key, waiters->wait->resource.peer.role);
    }
    found.next = waiters_after(forest, &found);
    if (node->id.kind == NODE_HOLDER && found.thread)
        found.key = key_of_holder(&found, &((const struct lock_row *)node->id.subject)->held);
    set_blocker(forest, waiters, found, mean_threads);
}

/* `waiters` may be NULL. */
static void match_waiters(struct waiters *waiters)
{
    if (waiters)
        waiters->matches = true;
}

static const char *hot_function(const struct wait_node *node)
{
    if (node && node->id.kind == NODE_HOLDER)
        return ((const struct lock_row *)node->id.subject)->held.function.name;
    if (node && node->id.kind == NODE_INFERRED)
        return ((const struct inferred *)node->id.subject)->activity.function.name;
    return NULL;
}

/* Waiters match by their wait, their function or any of their threads, and by their blocker's. */
static void match_filter(const struct forest *forest, const char *filter)
{
    const struct selection selection = {.filter = filter};
    row_list rows = {0};
    struct map threads = {0};
    rows_of_waits(forest->summary, &selection, &rows);
    VEC_EACH (wait, rows)
        match_waiters(waiters_in(forest, *wait));
    VEC_EACH (waiters, forest->waiters)
        if ((*waiters)->only)
            (*waiters)->matches = waiters_in(forest, (*waiters)->wait)->matches;
    rows_of_locks(forest->summary, &selection, &rows);
    VEC_EACH (lock, rows)
        match_waiters(waiters_for(forest, *lock));
    rows_of_threads(forest->summary, &selection, forest->arena, &rows);
    VEC_EACH (entry, rows) {
        const struct thread_row *row = *entry;
        map_put(&threads, row->key, &threads);
        match_waiters(waiters_with(forest, row, row->main_wait));
    }
    VEC_EACH (entry, forest->waiters) {
        struct waiters *waiters = *entry;
        const struct blocker *blocker = waiters->blocker;
        waiters->matches |= filter_in(call_site_function(&waiters->wait->site), filter);
        if (blocker)
            waiters->matches |=
                (blocker->thread && map_get(&threads, blocker->thread->key)) ||
                (blocker->wait && filter_in(call_site_function(&blocker->wait->site), filter)) ||
                filter_in(hot_function(blocker->node), filter);
    }
    map_free(&threads);
    VEC_FREE(rows);
}

static bool is_worth_listing(const struct waiters *waiters)
{
    const struct wait_row *wait = waiters->wait;
    return (!wait_row_is_idle(wait) || wait->wakers || wait->waking_process) &&
           waiters->mean_threads >= MIN_WAITERS;
}

static bool is_filtered(const struct chain_query *query)
{
    return selection_has_filter(&(struct selection){.filter = query->filter});
}

/* Whether the row, or one of its members, is the blocker or takes turns at being it. */
static bool is_blocker(const struct thread_row *row, const struct blocker *blocker)
{
    const struct wait_node *node = blocker->node;
    if (node && node->id.kind == NODE_INFERRED)
        return thread_row_includes(row, ((const struct inferred *)node->id.subject)->thread->key);
    if (blocker->thread)
        return thread_row_includes(row, blocker->thread->key);
    if (node && node->id.kind == NODE_HOLDER)
        VEC_EACH (holder, ((const struct lock_row *)node->id.subject)->holders)
            if (thread_row_includes(row, holder->thread))
                return true;
    return false;
}

static bool is_emptied(const struct waiters *waiters)
{
    return waiters->split && !waiters->threads;
}

static bool is_asked_for(const struct forest *forest, const struct waiters *waiters,
                         const struct chain_query *query)
{
    if (waiters->only)
        return waiters->wait == query->wait &&
               (!query->thread || thread_row_includes(query->thread, waiters->only->key));
    return !is_emptied(waiters) && waiters == waiters_with(forest, query->thread, query->wait);
}

static void match(const struct forest *forest, const struct chain_query *query)
{
    bool all = !query->wait && !query->thread;
    if (all && is_filtered(query)) {
        match_filter(forest, query->filter);
        return;
    }
    VEC_EACH (entry, forest->waiters) {
        struct waiters *waiters = *entry;
        waiters->matches = all || is_asked_for(forest, waiters, query) ||
                           (query->thread && waiters->blocker && !wait_row_is_idle(waiters->wait) &&
                            is_blocker(query->thread, waiters->blocker));
    }
}

/* Sizes are rounded, so that near ties keep the summary's order from frame to frame. */
static int compare_waiters(const void *left, const void *right)
{
    const struct waiters *a = *(struct waiters *const *)left, *b = *(struct waiters *const *)right;
    int order = ORDER(b->matches, a->matches);
    order = order ? order
                  : ORDER(round(waiters_besides_blockers(b)), round(waiters_besides_blockers(a)));
    order = order ? order : ORDER(a->blockers > 0, b->blockers > 0);
    order = order ? order : ORDER(a->wait->place, b->wait->place);
    return order ? order : ORDER(a->key, b->key);
}

/* Takes all that no branch has yet. Returns the waiters at which it meets one, or NULL. */
static struct waiters *extend(struct branch *branch)
{
    for (struct waiters *waiters = branch->head; waiters; waiters = waiters->blocker->next) {
        if (waiters->branch)
            return waiters;
        struct blocker *blocker = waiters->blocker;
        waiters->branch = branch;
        branch->last = waiters;
        branch->mean_threads += wait_row_is_idle(waiters->wait) ? 0 : waiters->mean_threads;
        if (!blocker || blocker->reached_from)
            return blocker ? blocker->reached_from : NULL;
        blocker->reached_from = waiters;
        branch->last = NULL;
        branch->steps++;
        branch->guessed |= blocker->node && wait_node_is_guess(blocker->node);
        branch->deadlock = blocker->deadlock ? blocker->deadlock : branch->deadlock;
    }
    return NULL;
}

static void add_branch(struct forest *forest, struct waiters *head)
{
    struct branch *branch = ARENA_NEW(forest->arena, struct branch);
    *branch = (struct branch){.head = head, .also = head->branch != NULL};
    VEC_PUSH(forest->branches, branch);
    struct waiters *joint = extend(branch);
    branch->cycle = joint && joint->branch == branch;
    if (!joint || branch->cycle)
        return;
    branch->parent = joint->branch;
    *(joint->sides ? &joint->last_side->next_side : &joint->sides) = branch;
    joint->last_side = branch;
}

static int compare_trunks(const void *left, const void *right)
{
    const struct branch *a = *(const struct branch *const *)left,
                        *b = *(const struct branch *const *)right;
    int order = ORDER(!a->deadlock, !b->deadlock);
    order = order ? order
                  : ORDER(a->head->wait->idleness != IDLENESS_HELD_UP,
                          b->head->wait->idleness != IDLENESS_HELD_UP);
    order = order ? order : ORDER(round(b->mean_threads), round(a->mean_threads));
    order = order ? order : ORDER(a->head->wait->place, b->head->wait->place);
    return order ? order : ORDER(a->head->key, b->head->key);
}

/* A branch comes after its parent, so going backwards sums each before it is added. */
static branch_list list_trunks(const struct forest *forest, const struct chain_query *query)
{
    branch_list trunks = {0};
    for (size_t i = forest->branches.len; i-- > 0;) {
        const struct branch *branch = forest->branches.at[i];
        bool lone = !branch->steps && !branch->head->sides &&
                    (!branch->head->wait->lock || branch->head->similar);
        if (branch->parent)
            branch->parent->mean_threads += branch->mean_threads;
        else if (branch->head->matches && !(lone && query->skip_lone))
            VEC_PUSH(trunks, branch);
    }
    VEC_SORT(trunks, compare_trunks);
    return trunks;
}

static double least_notable(const struct forest *forest)
{
    double largest = 0;
    VEC_EACH (waiters, forest->waiters)
        if (is_worth_listing(*waiters))
            largest = fmax(largest, (*waiters)->mean_threads);
    return fmin(SMALL_PART * largest, MIN_NOTABLE);
}

static void add_similar(struct waiters *sum, const struct waiters *part)
{
    sum->mean_threads += part->mean_threads;
    sum->blocker = sum->blocker == part->blocker ? sum->blocker : NULL;
    sum->one_pool &= part->one_pool;
    if (part->first)
        add_thread(sum, part->first);
    if (part->other)
        add_thread(sum, part->other);
    if (part->threads > 2)
        sum->threads += part->threads - 2;
}

/* Waits that are each too small for a branch may add up, as when a thread locks many files in turn.
 * Those of one kind at one site get a branch together. */
static void add_small_waits(struct forest *forest, double least)
{
    size_t count = forest->waiters.len;
    for (size_t i = 0; i < count; i++) {
        const struct waiters *part = forest->waiters.at[i];
        const struct wait_row *wait = part->wait;
        if (part->branch || !part->matches || wait_row_is_idle(wait) || is_emptied(part))
            continue;
        uint64_t key = hash_number(hash_text(wait->site.key, wait->kind->name), wait->idleness);
        key = hash_number(key, wait->goroutines);
        struct waiters *sum = map_get(&forest->waiters_by_key, key);
        if (sum) {
            sum->similar++;
        } else {
            sum = new_waiters(forest, key, wait);
            sum->blocker = part->blocker;
            sum->matches = true;
        }
        add_similar(sum, part);
    }
    for (size_t i = count; i < forest->waiters.len; i++) {
        struct waiters *sum = forest->waiters.at[i];
        if (sum->mean_threads >= least && is_worth_listing(sum))
            add_branch(forest, sum);
    }
}

bool chains_have_waiters(const struct summary *summary)
{
    double sum = 0;
    VEC_EACH (wait, summary->waits)
        sum += wait_row_is_idle(*wait) ? 0 : (*wait)->mean_threads;
    return sum >= MIN_WAITERS;
}

branch_list chain_trees(const struct summary *summary, const struct chain_query *query,
                        struct arena *arena)
{
    struct forest forest = {.summary = summary, .arena = arena};
    VEC_EACH (wait, summary->waits)
        add_wait(&forest, *wait);
    VEC_EACH (incident, summary->incidents)
        if (incident->kind == INCIDENT_DEADLOCK)
            add_deadlock(&forest, incident);
    add_threads(&forest);
    VEC_EACH (waiters, forest.waiters)
        if (!(*waiters)->blocker && node_of_blocker(*waiters))
            add_blocker(&forest, *waiters, node_of_blocker(*waiters));
    match(&forest, query);

    VEC_SORT(forest.waiters, compare_waiters);
    double least = is_filtered(query) ? 0 : least_notable(&forest);
    VEC_EACH (entry, forest.waiters) {
        struct waiters *waiters = *entry;
        bool notable = waiters->branch ? waiters_besides_blockers(waiters) >= MIN_NOTABLE
                                       : waiters->mean_threads >= least;
        if ((notable && is_worth_listing(waiters)) ||
            (!waiters->branch && is_asked_for(&forest, waiters, query)))
            add_branch(&forest, waiters);
    }
    add_small_waits(&forest, least);
    branch_list trunks = list_trunks(&forest, query);
    VEC_FREE(forest.waiters);
    VEC_FREE(forest.branches);
    map_free(&forest.waiters_by_key);
    map_free(&forest.blockers_by_key);
    return trunks;
}
