/* Reads runtime.g, the record of one goroutine. */
#pragma once

#include "walk.h"

enum { GO_BATCH = 64 };

struct go_g {
    uint64_t address;
    bool alive; /* false too if it cannot be read; then nothing below is set */
    enum goroutine_state state;
    uint8_t reason; /* an index in the runtime's texts; 0 unless it waits */
    uint8_t runs;   /* how often it has stopped running, modulo 256 */
    uint64_t id, start_pc;
    uint64_t m;     /* its thread, if it has one */
    uint64_t sudog; /* the first of its entries in wait queues, or 0 */
    struct go_range stack;
    struct go_position saved;    /* by the scheduler, or by a switch to the thread's own stack */
    struct go_position position; /* where it has stopped; it means nothing while it runs */
};

/* Reads up to GO_BATCH records, whose `address` is set. Neighbours share one system call. */
void go_g_read(const struct go_program *program, struct go_g *gs, size_t count);
/* A hash that is mostly equal for goroutines with one state, reason and stack. */
uint64_t go_g_signature(const struct go_g *g);
