/* The encodings are those of the Arm Architecture Reference Manual's index of A64. */
#include "threadtop/symbols/aarch64_code.h"

#include "aarch64_fields.h"
#include "operation.h"

#include <string.h>

enum {
    PLT_REGISTER = 17,
    FRAME_POINTER = 29,
    LINK_REGISTER = 30,
    STACK_POINTER = 31,
    MAX_PATH_STEPS = 1024, /* instructions, of all paths together */
    MAX_PATHS = 64,
    PAGE_BITS = 12,    /* of adrp, whatever the size of the kernel's pages */
    MAX_STUB_SIZE = 24 /* bytes */
};

#define NOP 0xd503201f
#define BTI_C 0xd503245f
#define AUTIA1716 0xd503219f
#define RET 0xd65f03c0
#define BR_X17 0xd61f0220
#define PUSH_X16_X30 0xa9bf7bf0

static uint32_t word_at(struct aarch64_code code, uint64_t address)
{
    uint32_t word = NOP;
    uint64_t offset = address - code.start;
    if (code.size >= sizeof word && offset <= code.size - sizeof word)
        memcpy(&word, code.bytes + offset, sizeof word);
    return word;
}

/* Compilers add an entry of the switch's table to a base, and jump to the sum. */
static bool is_switch(uint32_t before, uint32_t jump)
{
    return (before & 0xff000000) == 0x8b000000 && field(before, RD, 5) == field(jump, RN, 5);
}

struct branch aarch64_branch_at(struct aarch64_code code, uint64_t address)
{
    uint32_t word = word_at(code, address);
    struct branch branch = {.next = address + sizeof word};
    struct operation operation = operation_decode_aarch64((const uint8_t *)&word, sizeof word);
    if ((word & 0xfc000000) == 0x94000000) { /* bl */
        branch.kind = DIRECT_CALL;
        branch.target = address + (uint64_t)offset_at(word, 0, 26);
    } else if (operation.kind == OP_JUMP || operation.kind == OP_BRANCH) {
        branch.kind = DIRECT_JUMP;
        branch.target = address + (uint64_t)operation.target;
    } else if ((word & 0xfefff000) == 0xd63f0000) { /* blr, also with pointer authentication */
        branch.kind = INDIRECT_CALL;
    } else if ((word & 0xfefff000) == 0xd61f0000 && /* br, the same */
               !is_switch(word_at(code, address - sizeof word), word)) {
        branch.kind = INDIRECT_JUMP;
    }
    return branch;
}

/* The 64-bit add or sub of a constant, which mov to or from the stack pointer is too. */
static bool adds_constant(uint32_t word, int64_t *constant)
{
    int64_t size = (int64_t)field(word, 10, 12) << (field(word, 22, 1) ? 12 : 0);
    *constant = field(word, 30, 1) ? -size : size;
    return (word & 0xbf800000) == 0x91000000;
}

/* ldp or stp of two 64-bit registers, at the address in `base`. */
static bool accesses_pair(uint32_t word, uint32_t base)
{
    return (word & 0xffbf8000) == 0xa9000000 && field(word, RN, 5) == base;
}

static bool is_adrp(uint32_t word)
{
    return (word & 0x9f000000) == 0x90000000;
}

/* The result of an adr or adrp at this address. */
static uint64_t relative_address(uint32_t word, uint64_t address)
{
    uint64_t offset = (uint64_t)offset_at(word, 5, 19) + field(word, 29, 2);
    return is_adrp(word) ? ((address >> PAGE_BITS) + offset) << PAGE_BITS : address + offset;
}

uint64_t aarch64_reference_at(struct aarch64_code code, uint64_t address, int *words)
{
    uint32_t adrp = word_at(code, address), use = word_at(code, address + sizeof adrp);
    *words = 1;
    if (!is_adrp(adrp) || field(use, RN, 5) != field(adrp, RD, 5))
        return 0;
    uint64_t page = relative_address(adrp, address);
    if ((use & 0x3f000000) == 0x39000000) /* ldr or str with an offset in units of its size */
        return page + (field(use, 10, 12) << field(use, 30, 2));
    int64_t offset = 0;
    if (!adds_constant(use, &offset))
        return 0;
    if (accesses_pair(word_at(code, address + 2 * sizeof adrp), field(use, RD, 5)))
        *words = 2;
    return page + (uint64_t)offset;
}

/* The adrp and the add may be far apart, so any two with the same register count. */
bool aarch64_may_take_address(struct aarch64_code code, uint64_t target)
{
    uint64_t page = target >> PAGE_BITS << PAGE_BITS;
    uint32_t hold_page = 0, get_offset = 0; /* sets of registers */
    for (size_t at = 0; at < code.size; at += AARCH64_INSTRUCTION) {
        uint32_t word = word_at(code, code.start + at);
        int64_t constant = 0;
        if (is_adrp(word) && relative_address(word, code.start + at) == page)
            hold_page |= UINT32_C(1) << field(word, RD, 5);
        else if (adds_constant(word, &constant) && (uint64_t)constant == target - page)
            get_offset |= UINT32_C(1) << field(word, RN, 5);
        else if ((word & 0x9f000000) == 0x10000000 && /* adr */
                 relative_address(word, code.start + at) == target)
            return true;
    }
    return hold_page & get_offset;
}

static uint64_t skip(struct aarch64_code code, uint64_t address, uint32_t optional)
{
    return word_at(code, address) == optional ? address + sizeof optional : address;
}

/* A stub is [bti c;] adrp x16; ldr x17, [x16, N]; add x16, x16, N; [autia1716;] br x17. Returns
 * its slot, and sets `last` to the address of its jump. */
static uint64_t decode_stub(struct aarch64_code code, uint64_t address, uint64_t *last)
{
    address = skip(code, address, BTI_C);
    *last = skip(code, address + 3 * sizeof(uint32_t), AUTIA1716);
    if (word_at(code, *last) != BR_X17 ||
        field(word_at(code, address + sizeof(uint32_t)), RD, 5) != PLT_REGISTER)
        return 0;
    return aarch64_reference_at(code, address, &(int){0});
}

uint64_t aarch64_plt_slot(struct aarch64_code code, uint64_t address)
{
    return decode_stub(code, address, &(uint64_t){0});
}

bool aarch64_is_in_plt_stub(struct aarch64_code code, uint64_t address)
{
    for (uint64_t back = 0; back < MAX_STUB_SIZE; back += AARCH64_INSTRUCTION) {
        uint64_t start = address - back, last = 0;
        /* The header ends like a stub, but it has moved the stack pointer. */
        if (decode_stub(code, start, &last) && address <= last)
            return word_at(code, start - AARCH64_INSTRUCTION) != PUSH_X16_X30;
    }
    return false;
}

bool aarch64_is_plt_header(struct aarch64_code code)
{
    return word_at(code, skip(code, code.start, BTI_C)) == PUSH_X16_X30;
}

/* The bytes by which an instruction lowers the stack pointer, if it does so by a constant. */
static int64_t lowers_sp_by(uint32_t word)
{
    int64_t constant = 0;
    if (field(word, RN, 5) != STACK_POINTER)
        return 0;
    if (adds_constant(word, &constant))
        return field(word, RD, 5) == STACK_POINTER && constant < 0 ? -constant : 0;
    if ((word & 0x3bc00000) == 0x29800000) { /* stp with pre-indexing, of any registers */
        int scale = 2 + (int)(field(word, 26, 1) ? field(word, 30, 2) : field(word, 31, 1));
        return -signed_field(word, 15, 7) * (1 << scale);
    }
    if ((word & 0x3b600c00) == 0x38000c00) /* str with pre-indexing */
        return -signed_field(word, 12, 9);
    return 0;
}

/* Whether it is part of an alloca, a realignment of the stack, or a loop that probes the stack. */
static bool resizes_frame(uint32_t word)
{
    bool to_sp = field(word, RD, 5) == STACK_POINTER;
    uint32_t source = field(word, RN, 5);
    int64_t constant = 0;
    if (adds_constant(word, &constant))
        return to_sp ? source != STACK_POINTER && source != FRAME_POINTER
                     : source == STACK_POINTER && constant < 0;
    return to_sp && ((word & 0xbfe00000) == 0x8b200000 || /* add or sub of a register */
                     (word & 0xff800000) == 0x92000000 || /* and */
                     (word & 0xffe0f800) == 0x04205000);  /* addvl, for SVE's vectors */
}

/* Code that has set x29 lowers the stack pointer only before its next branch, unless the frame's
 * size depends on the path. */
int64_t aarch64_frame_pointer_offset(struct aarch64_code function, uint64_t pc)
{
    int64_t offset = -1;
    bool in_prologue = false;
    for (size_t at = 0; at < function.size; at += AARCH64_INSTRUCTION) {
        uint64_t address = function.start + at;
        uint32_t word = word_at(function, address);
        int64_t constant = 0, lowered = offset < 0 ? 0 : lowers_sp_by(word);
        if (resizes_frame(word) || (lowered && !in_prologue))
            return -1;
        if (adds_constant(word, &constant) && field(word, RD, 5) == FRAME_POINTER &&
            field(word, RN, 5) == STACK_POINTER) {
            offset = constant;
            in_prologue = true;
        } else if (lowered) {
            if (address >= pc || lowered < 0)
                return -1;
            offset += lowered;
        } else if (aarch64_branch_at(function, address).kind != NO_BRANCH) {
            in_prologue = false;
        }
    }
    return offset;
}

/* A point on a path through the code. `frame.size` is how far the stack pointer has risen. */
struct path {
    uint64_t pc;
    struct aarch64_frame frame;
    bool saved_record; /* the path itself has saved x29 and x30, so they were in their registers */
    bool called;
};

/* Applies an instruction that is no branch. False if the stack pointer is then not known. */
static bool advance(struct path *path, uint32_t word)
{
    struct aarch64_frame *frame = &path->frame;
    bool on_sp = field(word, RN, 5) == STACK_POINTER;
    int64_t constant = 0;
    if (adds_constant(word, &constant) && field(word, RD, 5) == STACK_POINTER) {
        frame->size += constant;
        return on_sp;
    }
    if (!on_sp)
        return !resizes_frame(word);
    frame->size -= lowers_sp_by(word);
    bool loads = field(word, 22, 1), is_pair = (word & 0xfe000000) == 0xa8000000;
    bool post_indexed = is_pair && field(word, 23, 2) == 1;
    int64_t offset = signed_field(word, 15, 7) * (int64_t)sizeof(uint64_t);
    if (is_pair && field(word, RD, 5) == FRAME_POINTER && field(word, 10, 5) == LINK_REGISTER) {
        path->saved_record |= !loads;
        if (!path->saved_record) {
            frame->fp_slot = frame->size + (post_indexed ? 0 : offset);
            frame->lr_slot = frame->fp_slot + (int64_t)sizeof(uint64_t);
        }
    }
    if (post_indexed)
        frame->size += offset;
    else if ((word & 0xffe00c00) == 0xf8400400) /* ldr with post-indexing */
        frame->size += signed_field(word, 12, 9);
    return !resizes_frame(word);
}

/* A function that calls must have saved its return address. */
static bool is_consistent(const struct path *path)
{
    const struct aarch64_frame *frame = &path->frame;
    if (frame->lr_slot == IN_REGISTER)
        return frame->size >= 0 && (!path->called || path->saved_record);
    return frame->fp_slot >= 0 && frame->lr_slot < frame->size;
}

static bool is_visited(const uint64_t *visited, size_t count, uint64_t pc)
{
    while (count && visited[count - 1] != pc)
        count--;
    return count;
}

bool aarch64_frame_ahead(struct aarch64_code code, uint64_t pc, struct aarch64_frame *frame)
{
    struct path paths[MAX_PATHS] = {
        {.pc = pc, .frame = {.fp_slot = IN_REGISTER, .lr_slot = IN_REGISTER}}};
    uint64_t targets[MAX_PATHS];
    size_t count = 1, target_count = 0;
    for (int step = 0; count && step < MAX_PATH_STEPS; step++) {
        struct path *path = &paths[count - 1];
        uint32_t word = word_at(code, path->pc);
        if (word == RET || (word & 0xfffffbff) == 0xd65f0bff) { /* or retaa, retab */
            *frame = path->frame;
            return is_consistent(path);
        }
        struct branch branch = aarch64_branch_at(code, path->pc);
        struct path taken = *path;
        taken.pc = branch.target;
        bool goes_on = path->pc - code.start < code.size &&
                       (word & 0xfc000000) != 0x14000000 && /* b */
                       (word & 0xfefff000) != 0xd61f0000 && /* br */
                       (word & 0xffe0001f) != 0xd4200000 && /* brk */
                       (branch.kind != NO_BRANCH || advance(path, word));
        path->pc = branch.next;
        path->called |= branch.kind == DIRECT_CALL || branch.kind == INDIRECT_CALL;
        count -= !goes_on;
        if (branch.kind == DIRECT_JUMP && target_count + 1 < MAX_PATHS &&
            !is_visited(targets, target_count, branch.target)) {
            targets[target_count++] = branch.target;
            paths[count++] = taken;
        }
    }
    return false;
}
