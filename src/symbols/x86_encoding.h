/* Splits an x86 instruction into its parts, as in volume 2 of Intel's manual. */
#pragma once

#include "operation.h"

/* Added to the opcode byte. */
enum { X86_MAP_0F = 0x100, X86_OTHER_MAP = 0x200 };
enum { X86_NO_REGISTER = -1 };

struct x86_encoding {
    size_t size; /* 0 if the bytes are no instruction, or stop short */
    int opcode;  /* X86_OTHER_MAP for three-byte opcodes, VEX and EVEX */
    int rex;     /* 0 if there is no such prefix */
    bool lock, rep, repne, operand_16;
    int group;            /* ModRM's reg field, where that extends the opcode */
    int reg;              /* the same field as a register */
    int rm;               /* X86_NO_REGISTER if the operand is in memory */
    register_set address; /* the base and index of a memory operand */
    int64_t immediate;
};

struct x86_encoding x86_split(const uint8_t *code, size_t size, bool is_64_bit);
