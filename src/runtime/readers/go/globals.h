/* Finds the runtime's global variables without symbols. The candidates for each are the addresses
 * in the machine code of a function that uses it, and their contents decide between them. */
#pragma once

#include "layout.h"

enum { GO_MAX_GOROUTINES = 1 << 22 };

/* Each is the address of the variable. */
struct go_globals {
    uint64_t allgs;        /* a slice of pointers to every g, dead ones too; it only grows */
    uint64_t allm;         /* the head of the list of threads */
    uint64_t wait_reasons; /* an array of strings */
    uint64_t pause_total;  /* memstats.pause_total_ns; 0 if it was not found */
};

struct go_slice {
    uint64_t array, len, cap;
};

enum attach_result go_globals_find(const struct language_host *host, const struct go_binary *binary,
                                   const struct go_layout *layout, struct go_globals *globals);
/* Copies the text of an entry of `wait_reasons`. False unless it is a constant of the binary. */
bool go_wait_reason_text(const struct language_host *host, uint64_t wait_reasons, uint8_t reason,
                         char *text, size_t size);
