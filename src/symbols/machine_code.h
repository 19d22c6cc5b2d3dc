/* What the unwinder reads from machine code. */
#pragma once

#include "threadtop/symbols/module.h"

enum { X86_LONGEST_CALL = 7 };

/* Whether these bytes end in an x86 call instruction, to any address. */
bool code_ends_in_x86_call(const uint8_t code[X86_LONGEST_CALL]);

/* Whether a call instruction ends just before `address`. `callee` is its target, or 0 if the
 * instruction does not say. */
bool code_follows_call(const struct module *module, enum abi abi, uint64_t address,
                       uint64_t *callee);

/* Where the kernel has saved the registers of the code that a signal interrupted, as offsets from
 * the stack pointer once the handler has returned. */
struct signal_context {
    int pc, sp, fp;
    int lr; /* 0 if the machine has no link register */
};
/* NULL unless the code at `address` is the call of sigreturn that a handler returns to. */
const struct signal_context *code_signal_context(const struct module *module, enum abi abi,
                                                 uint64_t address);

/* How far an x86-64 function lowers the stack pointer after saving registers. `body` follows its
 * `push %rbp`, and it has run as far as `pc`; `end` bounds the search for what makes the size vary,
 * such as alloca. False if it does vary. */
bool code_frame_size(const struct module *module, uint64_t body, uint64_t pc, uint64_t end,
                     uint64_t *size);

/* Whether no instruction of an x86-64 function, from its `start` up to `pc`, moves the stack
 * pointer. */
bool code_is_frameless(const struct module *module, uint64_t start, uint64_t pc);
