/* Encodes and decodes the lines of a recording, by tables of fields. */
#pragma once

#include "threadtop/base/error.h"
#include "threadtop/base/json.h"
#include "threadtop/evidence/sample.h"
#include "threadtop/record/format.h"

enum field_type {
    FIELD_NUMBER,      /* any integer member */
    FIELD_COUNTER,     /* the same, written as its change */
    FIELD_CHOICE,      /* an enum, written as one of `names` */
    FIELD_OPEN_CHOICE, /* the same, but a name from a later threadtop reads as the enum's 0 */
    FIELD_BITS,        /* flags, written as a list of the names in `bits`; others are skipped */
    FIELD_FLAG,
    FIELD_LETTER,
    FIELD_REAL,
    FIELD_TEXT,
    FIELD_STACK,
};

struct named_bit {
    unsigned bit;
    const char *name; /* NULL ends a list */
};

struct field {
    const char *key;
    size_t offset, size;
    enum field_type type;
    int64_t min, max;
    const char *const *names;
    const struct named_bit *bits;
    const char *v1_key; /* if version 1 has it under another key */
};

/* The first field's key tells the kind of a line, and is always there. */
struct line_kind {
    const struct field *fields;
    size_t count;
};

/* Stacks are written once, and then by number. */
struct coder {
    /* The writer's number for a stack, and the reader's stack for a number or else NULL. */
    json_int_t (*number_of)(void *context, const struct stack *stack);
    const struct stack *(*stack_of)(void *context, json_int_t number);
    void *context;
    int version; /* of the format */
};

const char *line_kind_key(const struct line_kind *kind, const struct coder *coder);

/* A line has only what differs from `state`, which both sides keep and which starts as all zeros.
 * It owns its strings. Each of these brings it up to date. */
json_t *fields_encode(const struct line_kind *kind, const struct coder *coder, void *state,
                      const void *entry);
bool fields_decode(const struct line_kind *kind, const struct coder *coder, void *state,
                   const json_t *line, struct error *error);

/* Moves the strings of a copy of a state to `arena`. */
void fields_detach(const struct line_kind *kind, void *copy, struct arena *arena);
/* Frees a state's strings. */
void fields_clear(const struct line_kind *kind, void *state);

/* The states of the live processes, or threads; all zeros is empty. */
struct states {
    struct map by_id;
    const struct line_kind *kind;
};

/* Makes one of `size` bytes if there is none. */
void *states_get(struct states *states, const struct line_kind *kind, pid_t id, size_t size);
void states_forget(struct states *states, pid_t id);
/* After the sample in which their process ended. */
void states_forget_threads(struct states *threads, pid_t pid);
void states_free(struct states *states);
