#include "machine_code.h"

#include "x86_encoding.h"

#include "threadtop/symbols/aarch64_code.h"

#include <string.h>

enum {
    X86_CALL = 0xe8,
    X86_GROUP_5 = 0xff, /* an indirect call, if ModRM's reg field is 2 */
    X86_CALL_SIZE = 5,
    X86_REX_W = 0x48,
    X86_REX_WR = 0x4c,
    X86_WITH_BYTE = 0x83,
    X86_WITH_WORD = 0x81,
    X86_SUB_FROM_SP = 0xec,
    X86_ADD_TO_SP = 0xc4,
    X86_AND_SP = 0xe4,
    X86_SUB_REGISTER = 0x29,
    X86_MOV_REGISTER = 0x89,
    X86_SP_OPERAND_MASK = 0xc7,
    MAX_PROLOGUE_SIZE = 80, /* compilers mix other instructions into a prologue */
    MAX_FUNCTION_SIZE = 1 << 17,
    MAX_FRAMELESS_SIZE = 256, /* it is decoded at each unwinding */
    X86_SP = 4,
};

static int32_t word_at(const uint8_t *bytes)
{
    int32_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* The length of an indirect call, from its ModRM and SIB bytes; 0 for any other instruction. */
static int x86_indirect_call_size(const uint8_t *code, int available)
{
    int mod = code[1] >> 6, reg = code[1] >> 3 & 7, rm = code[1] & 7;
    bool has_sib = mod != 3 && rm == 4;
    if (code[0] != X86_GROUP_5 || reg != 2 || (has_sib && available < 3))
        return 0;
    bool long_offset = mod == 2 || (mod == 0 && (has_sib ? code[2] & 7 : rm) == 5);
    return 2 + has_sib + (long_offset ? 4 : mod == 1);
}

static bool ends_in_indirect_call(const uint8_t code[X86_LONGEST_CALL])
{
    for (int len = 2; len <= X86_LONGEST_CALL; len++)
        if (x86_indirect_call_size(code + X86_LONGEST_CALL - len, len) == len)
            return true;
    return false;
}

bool code_ends_in_x86_call(const uint8_t code[X86_LONGEST_CALL])
{
    return code[X86_LONGEST_CALL - X86_CALL_SIZE] == X86_CALL || ends_in_indirect_call(code);
}

bool code_follows_call(const struct module *module, enum abi abi, uint64_t address,
                       uint64_t *callee)
{
    size_t size = 0;
    const uint8_t *code = module_bytes(module, address - X86_LONGEST_CALL, &size);
    *callee = 0;
    if (size < X86_LONGEST_CALL)
        return false;
    const uint8_t *end = code + X86_LONGEST_CALL;
    if (abi == ABI_AARCH64) {
        struct aarch64_code last = {.start = address - AARCH64_INSTRUCTION,
                                    .bytes = end - AARCH64_INSTRUCTION,
                                    .size = AARCH64_INSTRUCTION};
        struct branch branch = aarch64_branch_at(last, last.start);
        *callee = branch.kind == DIRECT_CALL ? branch.target : 0;
        return branch.kind == DIRECT_CALL || branch.kind == INDIRECT_CALL;
    }
    if (end[-X86_CALL_SIZE] == X86_CALL) {
        *callee = address + (uint64_t)(int64_t)word_at(end - 4);
        if (*callee >= module->low && *callee < module->high)
            return true;
        *callee = 0;
    }
    return ends_in_indirect_call(code);
}

#define CODE(bytes) bytes, sizeof(bytes) - 1

/* The offsets follow from each architecture's struct rt_sigframe or sigframe in the kernel. */
static const struct {
    enum abi abi;
    const char *code;
    size_t size;
    struct signal_context context;
} trampolines[] = {
    /* mov $15, %rax; syscall. The same with %eax. */
    {ABI_X86_64, CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), {.pc = 168, .sp = 160, .fp = 120}},
    {ABI_X86_64, CODE("\xb8\x0f\0\0\0\x0f\x05"), {.pc = 168, .sp = 160, .fp = 120}},
    /* pop %eax; mov $119, %eax; int $0x80. With SA_SIGINFO: mov $173, %eax; int $0x80. */
    {ABI_I386, CODE("\x58\xb8\x77\0\0\0\xcd\x80"), {.pc = 60, .sp = 32, .fp = 28}},
    {ABI_I386, CODE("\xb8\xad\0\0\0\xcd\x80"), {.pc = 216, .sp = 188, .fp = 184}},
    /* mov x8, #139; svc #0 */
    {ABI_AARCH64,
     CODE("\x68\x11\x80\xd2\x01\0\0\xd4"),
     {.pc = 568, .sp = 560, .fp = 544, .lr = 552}},
};

const struct signal_context *code_signal_context(const struct module *module, enum abi abi,
                                                 uint64_t address)
{
    size_t size = 0;
    const uint8_t *code = module_bytes(module, address, &size);
    ARRAY_EACH (row, trampolines)
        if (row->abi == abi && size >= row->size && memcmp(code, row->code, row->size) == 0)
            return &row->context;
    return NULL;
}

/* Whether the instruction changes %rsp by a variable amount. Bytes inside another instruction can
 * match too, which only cuts the stack short. */
static bool resizes_frame(const uint8_t *code)
{
    if (code[0] != X86_REX_W && code[0] != X86_REX_WR)
        return false;
    bool on_sp = (code[2] & X86_SP_OPERAND_MASK) == X86_ADD_TO_SP;
    return ((code[1] == X86_SUB_REGISTER || code[1] == X86_MOV_REGISTER) && on_sp) ||
           ((code[1] == X86_WITH_BYTE || code[1] == X86_WITH_WORD) && code[2] == X86_AND_SP);
}

bool code_frame_size(const struct module *module, uint64_t body, uint64_t pc, uint64_t end,
                     uint64_t *size)
{
    size_t available = 0;
    const uint8_t *code = module_bytes(module, body, &available);
    if (!code || pc < body || end - body > MAX_FUNCTION_SIZE)
        return false;
    *size = 0;
    bool in_prologue = true;
    for (size_t at = 0; at < end - body && at + X86_LONGEST_CALL <= available; at++) {
        const uint8_t *here = code + at;
        if (resizes_frame(here))
            return false;
        uint64_t callee = 0;
        in_prologue &= at < MAX_PROLOGUE_SIZE && at < pc - body &&
                       !(at >= 5 && here[-5] == X86_CALL &&
                         code_follows_call(module, ABI_X86_64, body + at, &callee));
        if (!in_prologue || here[0] != X86_REX_W ||
            (here[1] != X86_WITH_BYTE && here[1] != X86_WITH_WORD))
            continue;
        int64_t operand = here[1] == X86_WITH_BYTE ? (int8_t)here[3] : word_at(here + 3);
        if (here[2] == X86_SUB_FROM_SP && operand > 0)
            *size += (uint64_t)operand;
        else if (here[2] == X86_ADD_TO_SP && operand < 0)
            *size += (uint64_t)-operand;
    }
    return true;
}

/* Any use of %rsp as a register operand counts. */
static bool may_move_stack_pointer(const struct x86_encoding *parts)
{
    switch (parts->opcode) {
    case 0x50 ... 0x5f: /* push, pop */
    case 0x68:
    case 0x6a:
    case 0x8f:
    case 0x94:          /* xchg with %rsp */
    case 0xbc:          /* mov to it */
    case 0x9c ... 0x9d: /* pushf, popf */
    case 0xc8 ... 0xc9: /* enter, leave */
        return true;
    case X86_GROUP_5:
        return parts->group == 6 || parts->rm == X86_SP; /* 6 is push */
    default:
        return (parts->group == X86_SP && parts->reg == X86_SP) || parts->rm == X86_SP;
    }
}

bool code_is_frameless(const struct module *module, uint64_t start, uint64_t pc)
{
    size_t available = 0;
    const uint8_t *code = module_bytes(module, start, &available);
    if (pc - start >= available || pc - start > MAX_FRAMELESS_SIZE)
        return false;
    for (size_t at = 0; at < pc - start;) {
        struct x86_encoding parts = x86_split(code + at, available - at, true);
        if (!parts.size || may_move_stack_pointer(&parts))
            return false;
        at += parts.size;
    }
    return true;
}
