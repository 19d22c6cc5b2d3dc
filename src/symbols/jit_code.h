/* What is known of the code that has no call frame information, in processes with a perf map: its
 * names from the map, and from the machine code how its frames are made. */
#pragma once

#include "threadtop/symbols/unwind.h"

/* How far an x86-64 function has got with `push %rbp; mov %rsp, %rbp`. */
enum prologue {
    PROLOGUE_NOT_SEEN, /* there is none before this address */
    PROLOGUE_HALFWAY,  /* it has only pushed */
    PROLOGUE_PASSED,
};

struct jit_address {
    const struct frame *frame; /* from the map; NULL if the code has a symbol instead */
    enum prologue prologue;
};

struct jit_process;

/* The process's map, brought up to date; NULL if it has none. It is valid until the next call. */
struct jit_process *jit_process_of(struct unwinder *unwinder, struct target *target);
void jit_processes_free(struct unwinder *unwinder);

/* False if the map does not have the address. */
bool jit_look_up(struct jit_process *process, uint64_t address, struct jit_address *found);
/* For code in a file, such as V8's builtins, whose function begins at `start`. */
enum prologue jit_prologue_at(struct jit_process *process, uint64_t start, uint64_t address);

enum return_address { RETURN_ADDRESS_NO, RETURN_ADDRESS_UNREADABLE, RETURN_ADDRESS_YES };

/* Whether the address lies in code, and just after an x86-64 call instruction. */
enum return_address jit_check_return_address(struct jit_process *process, uint64_t address);
