/* The lines of a recording, field by field. One table for each kind serves both the writer and the
 * reader. doc/recording.md describes the format; a change to what a line means needs a new
 * RECORDING_VERSION, and the reader must go on taking the old ones. */
#pragma once

#include "threadtop/base/error.h"
#include "threadtop/base/json.h"
#include "threadtop/evidence/sample.h"

#define RECORDING_FORMAT "threadtop"

enum {
    RECORDING_VERSION = 1,
    MAX_LINE = 64 * 1024,
    MAX_LIVE_THREADS = 200000,
    MAX_ENTRIES = 2 * MAX_LIVE_THREADS, /* lines in one sample */
    MAX_STACK_BYTES = 128 << 20,
};

struct field;

/* The first field's key tells the kind of a line, and is always there. */
struct kind {
    const struct field *fields;
    size_t count;
};

extern const struct kind sample_kind, process_kind, thread_kind, detail_kind, lock_kind,
    cpu_sample_kind, frame_kind;

/* Stacks are written once, and then by number. */
struct coder {
    /* The writer's number for a stack, and the reader's stack for a number or else NULL. */
    json_int_t (*number_of)(void *context, const struct stack *stack);
    const struct stack *(*stack_of)(void *context, json_int_t number);
    void *context;
};

const char *kind_key(const struct kind *kind);

/* A line has only what differs from `state`, which both sides keep and which starts as all zeros.
 * It owns its strings. Each of these brings it up to date. */
json_t *fields_encode(const struct kind *kind, const struct coder *coder, void *state,
                      const void *entry);
bool fields_decode(const struct kind *kind, const struct coder *coder, void *state,
                   const json_t *line, struct error *error);

/* Moves the strings of a copy of a state to `arena`. */
void fields_detach(const struct kind *kind, void *copy, struct arena *arena);
/* Frees a state's strings. */
void fields_clear(const struct kind *kind, void *state);

/* The states of the live processes, or threads; all zeros is empty. */
struct states {
    struct map by_id;
    const struct kind *kind;
};

/* Makes one of `size` bytes if there is none. */
void *states_get(struct states *states, const struct kind *kind, pid_t id, size_t size);
void states_forget(struct states *states, pid_t id);
/* After the sample in which their process ended. */
void states_forget_threads(struct states *threads, pid_t pid);
void states_free(struct states *states);
