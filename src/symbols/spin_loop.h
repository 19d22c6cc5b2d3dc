/* Tells from the machine code around a CPU sample whether its thread was waiting.
 *
 * A spin loop is a short cycle of instructions that stores nothing, loads from fixed addresses,
 * and ends on what it has loaded. One pass leaves nothing for the next but a count of passes, and
 * that only if the count can end the loop too. */
#pragma once

#include "operation.h"
#include "threadtop/evidence/stack.h"

struct code_bytes {
    enum abi abi;
    const uint8_t *bytes;
    size_t size;
};

/* What holds for every sample at one address. */
struct sampled_code {
    enum instruction instruction;
    /* A loop that retries an exchange spins only while the exchange fails. The sample's registers
     * tell: it has failed if any bit of `mask` is set in one of them, or else if none is. */
    struct {
        uint64_t mask; /* 0 if there is no such loop */
        int number;    /* of a general register, or REGISTER_FLAGS */
        bool if_set;
    } failure;
};

/* `pc` is the offset of the next instruction that the thread was to execute. */
struct sampled_code spin_loop_examine(const struct code_bytes *code, size_t pc);
/* `registers` are x86's general ones, by their numbers in instructions. */
enum instruction spin_loop_instruction(const struct sampled_code *sampled,
                                       const uint64_t *registers, uint64_t flags);
