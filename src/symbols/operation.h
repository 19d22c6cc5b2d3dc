/* Decodes machine instructions as far as it takes to tell waiting from work. Only the few that a
 * spin loop is made of are decoded in full; of any other, only the size is known. */
#pragma once

#include "threadtop/evidence/syscalls.h"

#include <stddef.h>

enum operation_kind {
    OP_WORK,     /* any instruction that is not listed here, stores among them */
    OP_COMPUTE,  /* a load, move, comparison or simple arithmetic that writes only registers */
    OP_STEP,     /* adds a constant to a register */
    OP_PAUSE,    /* tells the CPU that the thread is spinning */
    OP_FENCE,    /* a memory barrier */
    OP_ATOMIC,   /* a read-modify-write */
    OP_EXCHANGE, /* a read-modify-write whose failure shows in `result` */
    OP_BRANCH,   /* to `target`, on a condition */
    OP_JUMP,     /* to `target` */
    OP_LEAVE,    /* a call, return, system call or indirect jump */
};

/* A set has a bit for each general register, by its number in instructions, and these two. */
typedef uint64_t register_set;
enum { REGISTER_FLAGS = 32, REGISTER_MEMORY, REGISTERS };
#define REGISTER_BIT(number) ((register_set)1 << (number))

enum exchange_result { RESULT_OLD_VALUE, RESULT_ZERO_FLAG, RESULT_CARRY_FLAG };
enum branch_condition { BRANCH_OTHER, BRANCH_IF_EQUAL, BRANCH_IF_NOT_EQUAL };

struct operation {
    enum operation_kind kind;
    size_t size;          /* 0 if the bytes are no instruction */
    register_set inputs;  /* with REGISTER_MEMORY if it loads */
    register_set address; /* the registers that its memory address is made from */
    register_set outputs;
    int64_t target; /* relative to the instruction's start */
    enum branch_condition condition;
    enum exchange_result result;
    bool compares_with_nonzero; /* with a constant other than 0 */
};

struct operation operation_decode_x86(const uint8_t *code, size_t size, bool is_64_bit);
struct operation operation_decode_aarch64(const uint8_t *code, size_t size);
