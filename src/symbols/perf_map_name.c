#include "perf_map_name.h"

#include "threadtop/base/number.h"

#include <limits.h>
#include <string.h>

/* The marks of V8's tiers: interpreted, baseline, Maglev and TurboFan. */
#define V8_TIER_MARKS "~^+*"

/* What V8 puts before JavaScript, and what to call such code if it has no name. */
static const struct {
    const char *prefix, *unnamed;
} v8_tags[] = {
    {"JS:", "(anonymous)"},       {"LazyCompile:", "(anonymous)"},
    {"Function:", "(anonymous)"}, {"InterpretedFunction:", "(anonymous)"},
    {"Script:", "(top level)"},   {"Eval:", "(top level)"},
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Cuts a final ":NUMBER" off the text, and returns the number; 0 if there is none. */
static int cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    long number = 0;
    if (!colon || !number_whole(colon + 1, 0, INT_MAX, &number))
        return 0;
    *colon = '\0';
    return (int)number;
}

/* The space between the function and its script, or NULL. Each of them may hold spaces too. */
static char *find_separator(char *text)
{
    static const char *const script_starts[] = {"/", "file:", "node:", "data:", "http:", "https:"};
    for (char *space = strchr(text, ' '); space; space = strchr(space + 1, ' ')) {
        ARRAY_EACH (start, script_starts)
            if (starts_with(space + 1, *start))
                return space;
    }
    return strrchr(text, ' ');
}

/* A data URL holds the script's source, and the query of any other URL may hold values. */
static const char *name_script(char *script)
{
    if (starts_with(script, "data:"))
        return "data:";
    if (strstr(script, "://"))
        script[strcspn(script, "?#")] = '\0';
    if (starts_with(script, "file:///"))
        return script + strlen("file://");
    return *script ? script : NULL;
}

/* `text` is "*handle /srv/app.js:12:3". */
static struct frame javascript_frame(char *text, const char *unnamed)
{
    struct frame frame = {.module = JIT_MODULE};
    if (*text && strchr(V8_TIER_MARKS, *text))
        text++;
    char *separator = find_separator(text);
    if (separator) {
        char *script = separator + 1;
        *separator = '\0';
        int last = cut_number(script);
        int before_last = cut_number(script);
        frame.file = name_script(script);
        if (frame.file)
            frame.line = before_last ? before_last : last;
    }
    frame.function = *text ? text : unnamed;
    return frame;
}

struct frame perf_map_name_to_frame(char *name)
{
    ARRAY_EACH (tag, v8_tags)
        if (starts_with(name, tag->prefix))
            return javascript_frame(name + strlen(tag->prefix), tag->unnamed);
    bool is_pattern = starts_with(name, "RegExp:") || starts_with(name, "RegExp.");
    return (struct frame){.function = is_pattern ? "[RegExp]" : name, .module = JIT_MODULE};
}
