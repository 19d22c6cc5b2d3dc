/* Lists of the names of modules, files and functions. Matching runs for the frames of every wait in
 * every summary, so it is inline, and simpler than fnmatch(3). */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Each entry is "exact", "prefix*" or "*part*". NULL is an empty list. */
typedef const char *const *name_list;
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline bool name_contains(const char *name, const char *part, size_t len)
{
    for (const char *at = name; (at = strchr(at, *part)); at++)
        if (strncmp(at, part, len) == 0)
            return true;
    return false;
}

static inline bool name_matches(const char *pattern, const char *name)
{
    if (*pattern == '*')
        return name_contains(name, pattern + 1, strlen(pattern) - strlen("**"));
    while (*pattern && *pattern != '*' && *pattern == *name) {
        pattern++;
        name++;
    }
    return *pattern == '*' || *pattern == *name;
}

static inline bool name_is_listed(name_list list, const char *name)
{
    for (; list && *list; list++)
        if ((**list == *name || **list == '*') && name_matches(*list, name))
            return true;
    return false;
}
