#include "x86_encoding.h"

#define FLAGS REGISTER_BIT(REGISTER_FLAGS)
#define MEMORY REGISTER_BIT(REGISTER_MEMORY)
#define AX REGISTER_BIT(0)
#define SP REGISTER_BIT(4)
#define TWO_BYTE(opcode) (X86_MAP_0F + (opcode))

/* In the order of their opcodes. */
enum arithmetic { ADD, OR, ADC, SBB, AND, SUB, XOR, CMP };

/* Without a REX prefix, the byte registers 4 to 7 are parts of the registers 0 to 3. */
static register_set register_of(const struct x86_encoding *parts, int number, bool is_byte)
{
    return REGISTER_BIT(is_byte && !parts->rex ? number & 3 : number);
}

static register_set rm_of(const struct x86_encoding *parts, bool is_byte)
{
    return parts->rm == X86_NO_REGISTER ? MEMORY : register_of(parts, parts->rm, is_byte);
}

static struct operation of_kind(enum operation_kind kind)
{
    return (struct operation){.kind = kind};
}

static struct operation compute(register_set inputs, register_set outputs)
{
    return (struct operation){
        .kind = outputs & MEMORY ? OP_WORK : OP_COMPUTE, .inputs = inputs, .outputs = outputs};
}

static struct operation step(register_set operand)
{
    struct operation operation = compute(operand, operand | FLAGS);
    operation.kind = operand == MEMORY ? OP_WORK : OP_STEP;
    return operation;
}

static struct operation with_register(enum arithmetic what, register_set to, register_set from)
{
    if (to == from && (what == XOR || what == SUB))
        return compute(0, to | FLAGS);
    register_set carry = what == ADC || what == SBB ? FLAGS : 0;
    return compute(to | from | carry, what == CMP ? FLAGS : to | FLAGS);
}

static struct operation with_constant(enum arithmetic what, register_set to, int64_t constant)
{
    if (what == ADD || what == SUB)
        return step(to);
    struct operation operation = with_register(what, to, 0);
    operation.compares_with_nonzero = what == CMP && constant;
    return operation;
}

/* The opcodes below 0x40. */
static struct operation decode_arithmetic(const struct x86_encoding *parts, register_set reg,
                                          register_set rm)
{
    enum arithmetic what = parts->opcode >> 3;
    switch (parts->opcode >> 1 & 3) {
    case 0:
        return with_register(what, rm, reg);
    case 1:
        return with_register(what, reg, rm);
    case 2:
        return with_constant(what, AX, parts->immediate);
    default:
        return of_kind(OP_WORK);
    }
}

static struct operation exchange(enum exchange_result result, register_set inputs,
                                 register_set outputs)
{
    return (struct operation){
        .kind = OP_EXCHANGE, .inputs = inputs | MEMORY, .outputs = outputs, .result = result};
}

static struct operation decode_locked(const struct x86_encoding *parts, register_set reg)
{
    /* Compilers make a fence by adding or oring 0 to the top of the stack. */
    if (parts->opcode == 0x83 && parts->group <= OR && !parts->immediate && parts->address == SP)
        return (struct operation){.kind = OP_FENCE, .outputs = FLAGS};
    if (parts->opcode == TWO_BYTE(0xb0) || parts->opcode == TWO_BYTE(0xb1)) /* cmpxchg */
        return exchange(RESULT_ZERO_FLAG, AX | reg, AX | FLAGS);
    if (parts->opcode == TWO_BYTE(0xba) && parts->group == 5) /* bts */
        return exchange(RESULT_CARRY_FLAG, 0, FLAGS);
    return of_kind(OP_ATOMIC);
}

static struct operation jump(const struct x86_encoding *parts)
{
    return (struct operation){.kind = OP_JUMP, .target = (int64_t)parts->size + parts->immediate};
}

static struct operation branch(const struct x86_encoding *parts)
{
    struct operation operation = jump(parts);
    operation.kind = OP_BRANCH;
    operation.inputs = FLAGS;
    if ((parts->opcode & 0xe) == 4)
        operation.condition = parts->opcode & 1 ? BRANCH_IF_NOT_EQUAL : BRANCH_IF_EQUAL;
    return operation;
}

static struct operation decode_one_byte(const struct x86_encoding *parts, register_set reg,
                                        register_set rm)
{
    switch (parts->opcode) {
    case 0x00 ... 0x3f:
        return decode_arithmetic(parts, reg, rm);
    case 0x40 ... 0x4f: /* inc and dec, on i386 */
        return step(REGISTER_BIT(parts->reg));
    case 0x63:          /* movsxd */
    case 0x8a ... 0x8b: /* mov */
        return compute(rm, reg);
    case 0x70 ... 0x7f:
        return branch(parts);
    case 0x80 ... 0x83:
        return with_constant(parts->group, rm, parts->immediate);
    case 0x84 ... 0x85: /* test */
        return compute(reg | rm, FLAGS);
    case 0x86 ... 0x87: /* xchg, which locks without a prefix */
        return rm == MEMORY ? exchange(RESULT_OLD_VALUE, reg, reg) : of_kind(OP_WORK);
    case 0x88 ... 0x89: /* mov */
        return compute(reg, rm);
    case 0x8d: /* lea */
        return compute(parts->address, reg);
    case 0x90: /* nop; with a REX prefix, xchg */
        return parts->rex ? of_kind(OP_WORK) : of_kind(parts->rep ? OP_PAUSE : OP_COMPUTE);
    case 0xa0 ... 0xa1: /* mov from an absolute address */
        return compute(MEMORY, AX);
    case 0xa8 ... 0xa9: /* test */
        return compute(AX, FLAGS);
    case 0xb0 ... 0xbf: /* mov of a constant */
        return compute(0, register_of(parts, parts->reg, parts->opcode < 0xb8));
    case 0xc0 ... 0xc1: /* shifts */
    case 0xd0 ... 0xd1:
        return compute(rm, rm | FLAGS);
    case 0xc6 ... 0xc7: /* mov of a constant */
        return parts->group ? of_kind(OP_WORK) : compute(0, rm);
    case 0xc2 ... 0xc3: /* ret */
    case 0xcc ... 0xcd: /* int */
    case 0xe8:          /* call */
        return of_kind(OP_LEAVE);
    case 0xe9:
    case 0xeb:
        return jump(parts);
    case 0xf6 ... 0xf7: /* test */
        return parts->group ? of_kind(OP_WORK) : compute(rm, FLAGS);
    case 0xfe ... 0xff: /* inc, dec; call, jmp; push */
        return parts->group <= 1 ? step(rm) : of_kind(parts->group <= 5 ? OP_LEAVE : OP_WORK);
    default:
        return of_kind(OP_WORK);
    }
}

static struct operation decode_two_byte(const struct x86_encoding *parts)
{
    register_set reg = REGISTER_BIT(parts->reg), rm = rm_of(parts, false);
    switch (parts->opcode - X86_MAP_0F) {
    case 0x05: /* syscall */
    case 0x0b: /* ud2 */
        return of_kind(OP_LEAVE);
    case 0x1f: /* nop */
        return of_kind(OP_COMPUTE);
    case 0x80 ... 0x8f:
        return branch(parts);
    case 0x90 ... 0x9f: /* setcc */
        return compute(FLAGS, rm_of(parts, true));
    case 0xa3: /* bt */
        return compute(reg | rm, FLAGS);
    case 0xba:
        return parts->group == 4 ? compute(rm, FLAGS) : of_kind(OP_WORK);
    case 0xae:
        if (rm == MEMORY || parts->group < 5 || parts->rep)
            return of_kind(OP_WORK);
        if (parts->group != 6) /* lfence and sfence, which do not wait for other CPUs */
            return of_kind(OP_COMPUTE);
        /* tpause and umwait; mfence */
        return of_kind(parts->operand_16 || parts->repne ? OP_PAUSE : OP_FENCE);
    case 0xb6 ... 0xb7: /* movzx, movsx */
    case 0xbe ... 0xbf:
        return compute(rm_of(parts, !(parts->opcode & 1)), reg);
    default:
        return of_kind(OP_WORK);
    }
}

struct operation operation_decode_x86(const uint8_t *code, size_t size, bool is_64_bit)
{
    struct x86_encoding parts = x86_split(code, size, is_64_bit);
    if (!parts.size)
        return of_kind(OP_WORK);
    /* Of a pair of opcodes, the even one works on bytes. */
    bool is_byte = !(parts.opcode & 1);
    register_set reg = register_of(&parts, parts.reg, is_byte);
    struct operation operation = of_kind(OP_WORK);
    if (parts.lock)
        operation = decode_locked(&parts, reg);
    else if (parts.opcode < X86_MAP_0F)
        operation = decode_one_byte(&parts, reg, rm_of(&parts, is_byte));
    else if (parts.opcode < X86_OTHER_MAP)
        operation = decode_two_byte(&parts);
    operation.size = parts.size;
    operation.address = operation.inputs & MEMORY ? parts.address : 0;
    return operation;
}
