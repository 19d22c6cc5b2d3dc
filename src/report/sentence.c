#include "sentence.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#define ROUNDS_TO_ZERO 0.05
#define TENTHS_MATTER 10.0

const char *sentence_singular(const char *predicate, struct arena *arena)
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

/* "12", "2", "2.6" or "0.03": never "2.0". */
static const char *format_count(double count, struct arena *arena)
{
    if (count >= TENTHS_MATTER)
        return arena_printf(arena, "%.0f", count);
    double scale = count < ROUNDS_TO_ZERO ? 100 : 10;
    return arena_printf(arena, "%g", round(fmax(count, 0) * scale) / scale);
}

const char *sentence_count(double count, const char *noun, const char *predicate,
                           struct arena *arena)
{
    const char *subject = format_count(count, arena);
    bool one = strcmp(subject, "1") == 0;
    if (*noun)
        subject = arena_printf(arena, "%s %s%s", subject, noun, one ? "" : "s");
    if (!predicate)
        return subject;
    return arena_printf(arena, "%s %s", subject,
                        one ? sentence_singular(predicate, arena) : predicate);
}

const char *sentence_more(double count, const char *predicate, struct arena *arena)
{
    const char *number = format_count(count, arena);
    bool one = strcmp(number, "1") == 0;
    return arena_printf(arena, "%s more %s", number,
                        one ? sentence_singular(predicate, arena) : predicate);
}

const char *sentence_cpus(double count, struct arena *arena)
{
    return sentence_count(count, "CPU", NULL, arena);
}

const char *sentence_part_of_cpus(double part, double whole, struct arena *arena)
{
    const char *number = format_count(part, arena);
    bool all = part >= whole || strcmp(number, format_count(whole, arena)) == 0;
    return arena_printf(arena, "%s of the %s", all ? "nearly all" : number,
                        sentence_cpus(whole, arena));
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
