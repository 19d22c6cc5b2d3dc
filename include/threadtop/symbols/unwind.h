/* Turns registers and a copy of a stack into frames, by the call frame information that libdw
 * reads, and in a process with a perf map by frame pointers too. It stops, and marks the stack as
 * cut, rather than guess. */
#pragma once

#include "threadtop/evidence/syscalls.h"
#include "threadtop/symbols/module.h"

enum { X86_REGISTERS = 16 };

struct jit_process;

struct snapshot {
    enum abi abi;
    uint64_t pc, sp;
    uint64_t fp, lr;      /* 0 if not known, as for a blocked thread */
    bool running;         /* a profiler's sample; its innermost frame gets no line */
    const uint8_t *bytes; /* from sp upwards */
    size_t size;
    /* Only in a profiler's sample on x86: the general registers, by their numbers in instructions.
     */
    uint64_t registers[X86_REGISTERS], flags;
};

/* Zeros, apart from `stacks`, are a new one. It is for one thread's use. */
struct unwinder {
    struct modules modules;
    struct shared_stacks *stacks; /* where its results are kept */
    struct arena address_arena;   /* holds the cached rules and frames of code addresses */
    size_t cached_addresses;
    VEC(struct jit_process *) jit_processes;
};

void unwinder_free(struct unwinder *unwinder);

/* NULL if not even the first frame is known. Sets `ran_out` if a longer copy would go further. */
const struct stack *unwind(struct unwinder *unwinder, struct target *target,
                           const struct snapshot *snapshot, bool *ran_out);

struct frame_registers {
    uint64_t pc, sp, fp;
};

/* The registers of the outermost frame that unwind() reaches, as at a call from a JIT's code. */
struct frame_registers unwind_last_frame(struct unwinder *unwinder, struct target *target,
                                         const struct snapshot *snapshot);
