#include "walk.h"

#include "leaf_caller.h"
#include "threadtop/base/text.h"
#include "threadtop/symbols/shared_stacks.h"

enum {
    MAX_STEPS = 4 * MAX_STACK_DEPTH, /* wrappers take a step and add no frame */

    /* The kernel's ucontext_t on x86-64, which follows a signal handler's return address. */
    CONTEXT_SP = 160,
    CONTEXT_PC = 168,
    CONTEXT_CS = 184,
    USER_CODE_SEGMENT = 0x33,

    /* On aarch64, the frame in which a signal handler saves the link register to inject a call. */
    INJECTED_FRAME_SIZE = 16,
};

uint64_t go_walk_word(const struct go_walk *walk, uint64_t address)
{
    if (go_bytes_has(walk->copy, address - walk->copy_address, GO_WORD))
        return go_u64(walk->copy, address - walk->copy_address);
    return walk->live ? block_cache_u64(walk->live, address) : 0;
}

bool go_walk_push(struct go_walk *walk, const struct frame *frame)
{
    if (!frame || walk->depth == MAX_STACK_DEPTH)
        return false;
    walk->frames[walk->depth++] = frame;
    return true;
}

/* A return address may belong to the next line or function, so the byte before it is looked up. */
static const struct go_site *site_of(const struct go_walk *walk, struct go_position position)
{
    if (position.kind == GO_PC_SAMPLED || position.kind == GO_PC_INTERRUPTED)
        return go_site_at(walk->sites, position.pc, position.kind == GO_PC_SAMPLED);
    if (position.kind == GO_PC_SAVED) {
        const struct go_site *site = go_site_at(walk->sites, position.pc, false);
        if (site && site->entry == position.pc)
            return site;
    }
    return go_site_at(walk->sites, position.pc - 1, false);
}

/* As in runtime.Stack, a wrapper is shown only if it has no callee that it stands for. */
static bool hides_wrapper(const struct go_walk *walk)
{
    const char *callee = walk->depth ? walk->frames[walk->depth - 1]->function : NULL;
    return callee && !text_listed("runtime.gopanic runtime.sigpanic runtime.panicwrap "
                                  "runtime.asyncPreempt " SIGNAL_FRAME,
                                  callee);
}

/* A function that was inlined into a hidden wrapper takes the wrapper's place. */
static void mark_not_inlined(struct go_walk *walk)
{
    struct frame frame = *walk->frames[walk->depth - 1];
    if (!frame.inlined)
        return;
    frame.inlined = false;
    walk->frames[walk->depth - 1] =
        shared_stacks_keep_frame(walk->sites->program->host->stacks, frame);
}

static bool push_site(struct go_walk *walk, const struct go_site *site)
{
    if (walk->depth && (site->role == GO_EXIT || site->role == GO_SWITCH_MARKER))
        return true;
    for (size_t i = 0; i < site->count; i++) {
        if (!site->frames[i].wrapper || !hides_wrapper(walk)) {
            if (!go_walk_push(walk, site->frames[i].frame))
                return false;
        } else if (i + 1 == site->count) {
            mark_not_inlined(walk);
        }
    }
    return true;
}

static bool has_link_register(const struct go_walk *walk)
{
    return walk->sites->program->binary.table.abi == ABI_AARCH64;
}

/* Goes from a signal handler to the code that it has interrupted. */
static bool leave_handler(struct go_walk *walk, uint64_t context, struct go_position *position)
{
    if (has_link_register(walk) ||
        (uint16_t)go_walk_word(walk, context + CONTEXT_CS) != USER_CODE_SEGMENT)
        return false;
    const struct language_host *host = walk->sites->program->host;
    struct frame signal = {.function = SIGNAL_FRAME, .module = "[kernel]"};
    *position = (struct go_position){.pc = go_walk_word(walk, context + CONTEXT_PC),
                                     .sp = go_walk_word(walk, context + CONTEXT_SP),
                                     .kind = GO_PC_INTERRUPTED};
    return go_walk_push(walk, host->keep_frame(host->context, signal));
}

/* Whether the site's caller is on the same stack. If not, it sets `end`. */
static bool has_caller(const struct go_site *site, enum go_pc_kind kind, enum go_walk_end *end)
{
    /* In the middle of a switch, it is not known which stack the thread is on. */
    bool has_called = kind == GO_PC_RETURN || kind == GO_PC_SAVED;
    if (site->role == GO_EXIT)
        *end = GO_END_GOROUTINE;
    else if (site->role == GO_SYSTEM_STACK && kind == GO_PC_RETURN)
        *end = GO_END_SYSTEM_STACK;
    else if ((site->role == GO_SCHEDULER && has_called) || site->flags & GO_TOP_FRAME)
        *end = GO_END_THREAD;
    /* A callback builds a frame on the goroutine's stack that leads to the call into C. */
    else if (site->flags & GO_WRITES_SP && !(site->role == GO_CALLBACK && has_called) &&
             kind != GO_PC_SAVED)
        *end = GO_END_LOST;
    else
        return true;
    return false;
}

static enum go_pc_kind caller_kind(enum go_role callee)
{
    if (callee == GO_INJECTED)
        return GO_PC_INTERRUPTED;
    return callee == GO_CALLBACK ? GO_PC_SAVED : GO_PC_RETURN;
}

static bool is_wait(enum go_role role)
{
    return role == GO_SEMAPHORE_WAIT || role == GO_COND_WAIT || role == GO_POLL_WAIT;
}

/* On x86-64 the return address is above the frame. On aarch64 it is at the frame's bottom, or in
 * the link register while there is no frame. */
static struct go_position caller_of(const struct go_walk *walk, const struct go_site *site,
                                    struct go_position position)
{
    uint64_t frame_end = position.sp + (uint64_t)site->frame_size;
    struct go_position caller = {.sp = frame_end, .kind = caller_kind(site->role)};
    if (!has_link_register(walk)) {
        caller.pc = go_walk_word(walk, frame_end);
        caller.sp += GO_WORD;
        return caller;
    }
    if (!site->frame_size && position.kind == GO_PC_RETURN)
        return go_leaf_caller(walk->sites, site->entry, position.sp,
                              go_walk_word(walk, position.sp));
    caller.pc = site->frame_size ? go_walk_word(walk, position.sp) : position.lr;
    if (site->role == GO_INJECTED) {
        caller.lr = go_walk_word(walk, frame_end);
        caller.sp += INJECTED_FRAME_SIZE;
    }
    return caller;
}

enum go_walk_end go_walk(struct go_walk *walk, struct go_position position)
{
    for (int step = 0; step < MAX_STEPS; step++) {
        const struct go_site *site = site_of(walk, position);
        if (!site)
            return GO_END_LOST;
        if (!push_site(walk, site))
            return GO_END_FULL;
        /* Below them is a return address: this function's, or on aarch64 its caller's. */
        uint64_t arguments = position.sp + (uint64_t)site->frame_size + GO_WORD;
        if (site->role == GO_SIGNAL_ENTRY) {
            if (!leave_handler(walk, arguments, &position))
                return GO_END_LOST;
            continue;
        }
        enum go_walk_end end;
        if (!has_caller(site, position.kind, &end))
            return end;
        if (is_wait(site->role) && !walk->wait.role)
            walk->wait = (struct go_wait_frame){
                .role = site->role, .sp = position.sp, .arguments = arguments};
        position = caller_of(walk, site, position);
    }
    return GO_END_FULL;
}

const struct stack *go_walk_stack(const struct go_walk *walk, enum go_walk_end end)
{
    if (!walk->depth)
        return NULL;
    bool cut = end != GO_END_GOROUTINE && end != GO_END_THREAD;
    return shared_stacks_keep(walk->sites->program->host->stacks, walk->frames, walk->depth, cut);
}
