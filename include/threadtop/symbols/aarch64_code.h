/* What the unwinders read from aarch64's machine code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { AARCH64_INSTRUCTION = 4 }; /* bytes */

struct aarch64_code {
    uint64_t start; /* the address of the first byte */
    const uint8_t *bytes;
    size_t size;
};

enum branch_kind {
    NO_BRANCH, /* or a return, or the jump of a switch statement */
    DIRECT_CALL,
    INDIRECT_CALL,
    DIRECT_JUMP, /* with or without a condition */
    INDIRECT_JUMP,
};

struct branch {
    enum branch_kind kind;
    uint64_t next;   /* the address of the next instruction, to which a call returns */
    uint64_t target; /* of a direct one */
};

/* An instruction that is not in `code` counts as one that does nothing. */
struct branch aarch64_branch_at(struct aarch64_code code, uint64_t address);

/* The address that an adrp instruction and the next one compute, load from or store to; 0 if these
 * are other instructions. Sets `words` to 2 if a pair of words is then accessed there, else to 1.
 */
uint64_t aarch64_reference_at(struct aarch64_code code, uint64_t address, int *words);

/* False if no instructions in `code` compute this address. */
bool aarch64_may_take_address(struct aarch64_code code, uint64_t target);

/* If a stub of the procedure linkage table (PLT) begins here, the address of the pointer through
 * which it jumps; else 0. */
uint64_t aarch64_plt_slot(struct aarch64_code code, uint64_t address);
bool aarch64_is_in_plt_stub(struct aarch64_code code, uint64_t address);
/* Whether the code begins with the PLT's header, which a function's pointer leads to until its
 * first call. */
bool aarch64_is_plt_header(struct aarch64_code code);

/* How far x29 is above the stack pointer at `pc`, which is past the point where this function has
 * set x29. -1 if that varies, as with alloca, or cannot be told. */
int64_t aarch64_frame_pointer_offset(struct aarch64_code function, uint64_t pc);

enum { IN_REGISTER = -1 };

/* In bytes from the stack pointer: the end of a frame, and where x29 and x30 are saved. */
struct aarch64_frame {
    int64_t size;
    int64_t fp_slot, lr_slot; /* or IN_REGISTER */
};

/* Works out the frame at `pc` from what a path to a return takes off the stack. False if no such
 * path is found in `code`. Each call on the way must return. */
bool aarch64_frame_ahead(struct aarch64_code code, uint64_t pc, struct aarch64_frame *frame);
