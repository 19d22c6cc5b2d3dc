/* The encodings are those of the Arm Architecture Reference Manual's index of A64. */
#include "aarch64_fields.h"
#include "operation.h"

#include <string.h>

#define FLAGS REGISTER_BIT(REGISTER_FLAGS)
#define MEMORY REGISTER_BIT(REGISTER_MEMORY)

/* Register 31 is zero or the stack pointer, and neither varies in a spin loop. */
static register_set register_at(uint32_t word, int low)
{
    return field(word, low, 5) == 31 ? 0 : REGISTER_BIT(field(word, low, 5));
}

static struct operation of_kind(enum operation_kind kind)
{
    return (struct operation){.kind = kind};
}

static struct operation branch(register_set inputs, int64_t target)
{
    return (struct operation){.kind = OP_BRANCH, .inputs = inputs, .target = target};
}

static struct operation decode_control(uint32_t word)
{
    if ((word & 0xfc000000) == 0x14000000) /* b */
        return (struct operation){.kind = OP_JUMP, .target = offset_at(word, 0, 26)};
    if ((word & 0xff000000) == 0x54000000) /* b.cond */
        return branch(FLAGS, offset_at(word, 5, 19));
    if ((word & 0x7e000000) == 0x34000000) /* cbz, cbnz */
        return branch(register_at(word, RD), offset_at(word, 5, 19));
    if ((word & 0x7e000000) == 0x36000000) /* tbz, tbnz */
        return branch(register_at(word, RD), offset_at(word, 5, 14));
    if (word == 0xd503203f || word == 0xd503205f) /* yield, wfe */
        return of_kind(OP_PAUSE);
    if ((word & 0xfffff0df) == 0xd503309f) /* dsb, dmb */
        return of_kind(OP_FENCE);
    /* Other hints, clrex and isb. Spin loops use isb as a pause, but so does reading the clock. */
    if ((word & 0xffffe01f) == 0xd503201f)
        return of_kind(OP_COMPUTE);
    return of_kind((word & 0xffc00000) == 0xd5000000 ? OP_WORK : OP_LEAVE);
}

static struct operation load(uint32_t word, register_set index)
{
    return (struct operation){.kind = OP_COMPUTE,
                              .inputs = MEMORY,
                              .address = register_at(word, RN) | index,
                              .outputs = register_at(word, RD)};
}

static struct operation decode_memory(uint32_t word)
{
    if ((word & 0x3f600000) == 0x08400000 || /* ldxr, ldaxr, ldar */
        (word & 0x3ffffc00) == 0x38bfc000)   /* ldapr */
        return load(word, 0);
    if ((word & 0x3fe00000) == 0x08800000) /* stlr */
        return of_kind(OP_WORK);
    if ((word & 0x3f000000) == 0x08000000 || /* stxr, cas, and their forms for pairs */
        (word & 0x3f200c00) == 0x38200000)   /* ldadd, swp and the like */
        return of_kind(OP_ATOMIC);
    if (!field(word, 22, 2)) /* a store */
        return of_kind(OP_WORK);
    if ((word & 0x3f000000) == 0x39000000 || (word & 0x3f200c00) == 0x38000000) /* ldr, ldur */
        return load(word, 0);
    if ((word & 0x3f200c00) == 0x38200800) /* ldr with an index register */
        return load(word, register_at(word, RM));
    return of_kind(OP_WORK);
}

static struct operation compute(uint32_t word, register_set inputs, bool sets_flags)
{
    return (struct operation){.kind = OP_COMPUTE,
                              .inputs = inputs,
                              .outputs = register_at(word, RD) | (sets_flags ? FLAGS : 0)};
}

static struct operation decode_arithmetic(uint32_t word)
{
    register_set rd = register_at(word, RD), rn = register_at(word, RN), rm = register_at(word, RM);
    uint32_t variant = field(word, 29, 2);
    if ((word & 0x1f800000) == 0x11000000) { /* add, sub and cmp with a constant */
        struct operation operation = compute(word, rn, variant & 1);
        operation.kind = rd && rd == rn ? OP_STEP : OP_COMPUTE;
        return operation;
    }
    if ((word & 0x1f000000) == 0x0b000000) /* the same with a register */
        return compute(word, rn | rm, variant & 1);
    if ((word & 0x1f800000) == 0x12000000) /* and, orr, eor and tst with a constant */
        return compute(word, rn, variant == 3);
    if ((word & 0x1f000000) == 0x0a000000) /* the same with a register, and mov */
        return compute(word, rn | rm, variant == 3);
    if ((word & 0x1f800000) == 0x12800000) /* movn, movz; movk */
        return compute(word, variant == 3 ? rd : 0, false);
    if ((word & 0x1f800000) == 0x13000000) /* shifts and extensions; bfm */
        return compute(word, variant == 1 ? rn | rd : rn, false);
    if ((word & 0x1f000000) == 0x10000000) /* adr, adrp */
        return compute(word, 0, false);
    return of_kind(OP_WORK);
}

struct operation operation_decode_aarch64(const uint8_t *code, size_t size)
{
    uint32_t word = 0;
    if (size < sizeof word)
        return of_kind(OP_WORK);
    memcpy(&word, code, sizeof word);
    struct operation operation;
    if ((word & 0x1c000000) == 0x14000000)
        operation = decode_control(word);
    else if ((word & 0x0a000000) == 0x08000000)
        operation = decode_memory(word);
    else
        operation = decode_arithmetic(word);
    operation.size = sizeof word;
    return operation;
}
