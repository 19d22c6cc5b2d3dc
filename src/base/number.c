#include "threadtop/base/number.h"

#include "threadtop/base/mem.h"

#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"
#define LARGEST 1e8 /* as seconds, three years */

bool number_decimal(const char *text, const char *unit, double *value)
{
    char copy[64];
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

bool number_seconds(const char *text, double *seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"s", 1}, {"ms", 0.001}, {"m", 60}, {"min", 60}, {"h", 3600}};
    ARRAY_EACH (unit, units) {
        if (number_decimal(text, unit->name, seconds)) {
            *seconds *= unit->seconds;
            return *seconds <= LARGEST;
        }
    }
    return false;
}

bool number_whole(const char *text, long least, long most, long *value)
{
    char *end = NULL;
    *value = strtol(text, &end, 10);
    return end != text && !end[strspn(end, " \r\n")] && *value >= least && *value <= most;
}
