#include "wait_places.h"

#include "sentence.h"
#include "threadtop/report/describe.h"

#include <math.h>

#define SHOWN 0.5 /* mean threads; fewer would round to none */

enum { LISTED_PLACES = 3 };

/* A call such as epoll says more than the loop around it; a condition variable says less. An
 * address is of use only where nothing else tells the threads apart. */
static const char *place_of(const struct wait_row *wait, const struct call_site *site,
                            struct arena *arena)
{
    const struct frame *hinted = site->hinted_by;
    const char *name =
        describe_site_name(hinted ? &(struct call_site){.frame = hinted} : site, arena);
    if (!name && site->library_loop && wait->kind->state == STATE_FUTEX)
        return describe_name(site->library_loop->function, arena);
    if (!name || wait->kind->flags & KIND_AWAITS_EVENTS)
        return wait->kind->label;
    bool is_bare = !call_site_function(site) || wait->kind->state != STATE_FUTEX ||
                   wait->kind->id == WAIT_JOIN || wait->lock ||
                   wait->kind->idleness == IDLENESS_HELD_UP;
    return is_bare ? arena_printf(arena, "%s (%s)", name, wait->kind->label) : name;
}

static void add_place(code_site_list *places, struct indexes *index, const char *place,
                      double mean_threads)
{
    code_sites_add(places, index, hash_text(0, place),
                   (struct code_site){.name = place, .mean_threads = mean_threads});
}

/* Whose waits are listed. A JVM's own threads, and those that only run goroutines, say little. */
enum subject { OTHER_THREADS, JAVA_THREADS, GOROUTINES };

static enum subject subject_of_wait(const struct wait_row *wait)
{
    if (wait->goroutines)
        return GOROUTINES;
    return stack_has_language(wait->site.stack, LANGUAGE_JAVA) ? JAVA_THREADS : OTHER_THREADS;
}

static enum subject subject_of(const struct summary *summary, wait_test *test)
{
    enum subject subject = OTHER_THREADS;
    VEC_EACH (wait, summary->waits)
        if (test(*wait) && subject_of_wait(*wait) > subject)
            subject = subject_of_wait(*wait);
    return subject;
}

const char *describe_wait_places(const struct summary *summary, wait_test *test,
                                 struct arena *arena)
{
    code_site_list places = {0};
    struct indexes index = {0};
    enum subject subject = subject_of(summary, test);
    /* A wait's time with no stack counts under its commonest site. */
    VEC_EACH (wait, summary->waits)
        if (test(*wait) && subject_of_wait(*wait) == subject)
            add_place(&places, &index, place_of(*wait, &(*wait)->site, arena),
                      (*wait)->mean_threads);
    VEC_EACH (time, summary->site_times) {
        if (!test(time->wait) || subject_of_wait(time->wait) != subject ||
            time->site.key == time->wait->site.key)
            continue;
        add_place(&places, &index, place_of(time->wait, &time->wait->site, arena),
                  -time->mean_threads);
        add_place(&places, &index, place_of(time->wait, &time->site, arena), time->mean_threads);
    }
    VEC_EACH (place, places)
        place->mean_threads = round(place->mean_threads);
    code_sites_sort(&places);
    const char *text = NULL;
    double rest = 0;
    VEC_EACH (place, places) {
        if (place->mean_threads < SHOWN)
            break;
        if (!text)
            text = arena_printf(
                arena, "%s in %s",
                sentence_tasks(place->mean_threads, subject == GOROUTINES, "wait", arena),
                place->name);
        else if (place - places.at < LISTED_PLACES)
            text = arena_printf(arena, "%s, %.0f in %s", text, place->mean_threads, place->name);
        else
            rest += place->mean_threads;
    }
    VEC_FREE(places);
    indexes_free(&index);
    return rest > 0 ? arena_printf(arena, "%s, %.0f elsewhere", text, rest) : text;
}
