/* The title that a server gives one of its processes, by writing over its command line:
 * "nginx: worker process". A title is a name, but command arguments are private. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { TITLE_SIZE = 256 };

/* Finds the title in the `len` bytes of a /proc/PID/cmdline, and returns whether there is one. It
 * must be the only string there, and begin with a name and ": ". It ends before the first word that
 * may be an argument: an option, a path, a URL, an assignment or quoted text. */
bool title_parse(const char *cmdline, size_t len, char title[TITLE_SIZE]);
