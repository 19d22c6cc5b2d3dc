#include "threadtop/base/number.h"

#include "threadtop/base/mem.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"
#define LARGEST 1e8 /* about three years, in seconds */

enum { MAX_TEXT = 64 };

bool number_decimal(const char *text, const char *unit, double *value)
{
    char copy[MAX_TEXT];
    if (snprintf(copy, sizeof copy, "%s", text + strspn(text, " ")) >= (int)sizeof copy)
        return false;
    char *comma = strchr(copy, ',');
    if (comma && (strspn(comma + 1, DIGITS) != 3 || *copy == '0'))
        *comma = '.';
    char *end = NULL;
    *value = strtod(copy, &end);
    if (end == copy || end != copy + strspn(copy, DIGITS ".") || *value > LARGEST)
        return false;
    end += strspn(end, " ");
    return !*end || strcasecmp(end, unit) == 0;
}

/* M:SS or H:MM:SS. */
static bool parse_clock(char *text, double *seconds)
{
    enum { MAX_PARTS = 3, SIXTY = 60 };
    for (int count = 1; text; count++) {
        double part = 0;
        if (count > MAX_PARTS || !number_decimal(strsep(&text, ":"), "", &part) ||
            (count > 1 && part >= SIXTY))
            return false;
        *seconds = *seconds * SIXTY + part;
    }
    return true;
}

/* The seconds in the unit with this name, or 0. */
static double unit_seconds(const char *name)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 0.001}, {"s", 1},    {"sec", 1},  {"m", 60},
                 {"min", 60},   {"h", 3600}, {"d", 86400}};
    ARRAY_EACH (unit, units)
        if (strcasecmp(name, unit->name) == 0)
            return unit->seconds;
    return 0;
}

/* Numbers with units, from the largest unit down. */
static bool parse_units(const char *text, double *seconds)
{
    double previous = INFINITY;
    do {
        char number[MAX_TEXT], name[MAX_TEXT];
        int len = 0;
        double count = 0;
        if (sscanf(text, " %63[0-9.,] %63[a-zA-Z] %n", number, name, &len) != 2)
            return false;
        double unit = unit_seconds(name);
        if (unit == 0 || unit >= previous || !number_decimal(number, "", &count))
            return false;
        *seconds += count * unit;
        previous = unit;
        text += len;
    } while (*text);
    return true;
}

bool number_seconds(const char *text, double *seconds)
{
    char copy[MAX_TEXT];
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return false;
    *seconds = 0;
    /* parse_clock also handles a bare number of seconds. */
    bool has_units = text[strspn(text, DIGITS ".,: ")];
    return (has_units ? parse_units(text, seconds) : parse_clock(copy, seconds)) &&
           *seconds <= LARGEST;
}

bool number_whole(const char *text, long min, long max, long *value)
{
    char *end = NULL;
    *value = strtol(text, &end, 10);
    return end != text && !end[strspn(end, " \r\n")] && *value >= min && *value <= max;
}
