/* Every Go frame has its return address at the stack pointer, so that word is never stale. The call
 * before that address names the leaf's caller, whose code has the call of the leaf. */
#include "leaf_caller.h"

#include "threadtop/symbols/aarch64_code.h"

static bool is_inlined(struct go_sites *sites, uint64_t pc)
{
    const struct go_site *site = go_site_at(sites, pc, true);
    return !site || site->count > 1;
}

struct go_position go_leaf_caller(struct go_sites *sites, uint64_t leaf, uint64_t sp, uint64_t top)
{
    const struct go_binary *binary = &sites->program->binary;
    struct aarch64_code code = {
        .start = binary->table.text, .bytes = binary->code.at, .size = binary->code.size};
    struct branch outer = aarch64_branch_at(code, top - AARCH64_INSTRUCTION);
    struct go_function caller;
    struct go_position found = {.sp = sp};
    if (outer.kind != DIRECT_CALL || !pclntab_function_at(&binary->table, outer.target, &caller))
        return found;
    for (uint64_t at = caller.entry; at < caller.end && at - code.start < code.size;
         at += AARCH64_INSTRUCTION) {
        struct branch call = aarch64_branch_at(code, at);
        if (call.kind != DIRECT_CALL || call.target != leaf)
            continue;
        if (!found.pc) {
            found = (struct go_position){.pc = call.next, .sp = sp, .kind = GO_PC_RETURN};
            continue;
        }
        /* With several calls, the line is not known. */
        if (is_inlined(sites, found.pc - 1) || is_inlined(sites, at))
            return (struct go_position){.sp = sp};
        found = (struct go_position){.pc = call.next - 1, .sp = sp, .kind = GO_PC_SAMPLED};
    }
    return found;
}
