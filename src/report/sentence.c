#include "sentence.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#define ROUNDS_TO_WHOLE 0.05
#define TENTHS_MATTER 10.0

static const char *in_singular(const char *predicate, struct arena *arena)
{
    int len = (int)strcspn(predicate, " ");
    const char *rest = predicate + len, *their = strstr(rest, " their ");
    if (their)
        rest = arena_printf(arena, "%.*s its %s", (int)(their - rest), rest,
                            their + strlen(" their "));
    if (strncmp(predicate, "are ", strlen("are ")) == 0)
        return arena_printf(arena, "is%s", rest);
    if (strncmp(predicate, "have ", strlen("have ")) == 0)
        return arena_printf(arena, "has%s", rest);
    return arena_printf(arena, "%.*ss%s", len, predicate, rest);
}

const char *sentence_count(double count, const char *noun, const char *predicate,
                           struct arena *arena)
{
    bool whole = count >= TENTHS_MATTER ||
                 (round(count) >= 1 && fabs(count - round(count)) < ROUNDS_TO_WHOLE);
    bool one = whole && round(count) == 1;
    const char *subject = arena_printf(arena, "%.*f%s%s%s", !whole, count, *noun ? " " : "", noun,
                                       one || !*noun ? "" : "s");
    if (!predicate)
        return subject;
    return arena_printf(arena, "%s %s", subject, one ? in_singular(predicate, arena) : predicate);
}

const char *sentence_threads(double count, const char *predicate, struct arena *arena)
{
    return sentence_count(count, "thread", predicate, arena);
}

const char *sentence_tasks(double count, bool goroutines, const char *predicate,
                           struct arena *arena)
{
    return sentence_count(count, goroutines ? "goroutine" : "thread", predicate, arena);
}

const char *sentence_duration(double seconds, struct arena *arena)
{
    enum { MILLISECONDS = 1000 };
    if (seconds < 1)
        return arena_printf(arena, "%.0f ms", seconds * MILLISECONDS);
    return arena_printf(arena, "%.*f s", seconds < TENTHS_MATTER, seconds);
}

const char *sentence_offer(const char *sentence, const char *clause, struct arena *arena)
{
    if (!clause || strlen(sentence) + strlen(clause) > LONGEST_SENTENCE)
        return sentence;
    return arena_printf(arena, "%s%s", sentence, clause);
}

/* Leaves the last two components of each. */
static const char *shorten_paths(const char *sentence, struct arena *arena)
{
    const char *done = "";
    for (const char *path; (path = strstr(sentence, " /"));) {
        path++;
        size_t len = strcspn(path, " ");
        const char *last = memrchr(path, '/', len),
                   *before = memrchr(path, '/', (size_t)(last - path));
        const char *kept = before && before - path > (int)strlen("...") ? before : path;
        done = arena_printf(arena, "%s%.*s%s%.*s", done, (int)(path - sentence), sentence,
                            kept == path ? "" : "...", (int)(path + len - kept), kept);
        sentence = path + len;
    }
    return arena_printf(arena, "%s%s", done, sentence);
}

const char *sentence_fit(const char *sentence, struct arena *arena)
{
    if (strlen(sentence) > LONGEST_SENTENCE)
        sentence = shorten_paths(sentence, arena);
    if (strlen(sentence) <= LONGEST_SENTENCE)
        return sentence;
    int len = LONGEST_SENTENCE - (int)strlen("...");
    while ((sentence[len] & 0xc0) == 0x80 && len) /* the middle of a UTF-8 character */
        len--;
    return arena_printf(arena, "%.*s...", len, sentence);
}
