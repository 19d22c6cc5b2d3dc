/* The recording format's name, version and limits. doc/recording.md describes it.
 *
 * New keys, kinds of line and choices can be added within a version, since readers skip them. A
 * change to what a line means needs a new version, and an upgrade such as upgrade_v1.h. */
#pragma once

#define RECORDING_FORMAT "threadtop"

enum {
    RECORDING_VERSION = 2,
    MAX_LINE = 64 * 1024,
    MAX_LIVE_THREADS = 200000,
    MAX_ENTRIES = 2 * MAX_LIVE_THREADS, /* lines in one sample */
    MAX_STACK_BYTES = 128 << 20,
};

/* Where a recording was made, and by what. */
struct recording_origin {
    const char *host, *kernel, *machine; /* as uname(2) gives them */
    const char *version;                 /* threadtop's */
};
