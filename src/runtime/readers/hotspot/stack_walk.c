#include "stack_walk.h"

#include "threadtop/symbols/aarch64_code.h"

#include <string.h>

/* The last is the call stub's, and the others are the interpreter's. */
enum frame_slot { SLOT_CALLER_SP, SLOT_METHOD, SLOT_BYTECODE, SLOT_LAST_FIXED, SLOT_CALL_WRAPPER };

/* In words from the frame pointer. */
static const struct {
    int x86_64, aarch64;
} slots[] = {
    [SLOT_CALLER_SP] = {-1, -1},   [SLOT_METHOD] = {-3, -3},       [SLOT_BYTECODE] = {-8, -9},
    [SLOT_LAST_FIXED] = {-9, -10}, [SLOT_CALL_WRAPPER] = {-6, -8},
};

enum {
    MAX_STEPS = 4 * MAX_STACK_DEPTH, /* hidden frames and stubs count too */
    MAX_NATIVE_FRAMES = 128,
    MAX_CANDIDATES = 8,
    MAX_STUB_FRAME = 1024, /* bytes */
    STACK_ALIGNMENT = 16,
    OPCODE_PUSH_RBP = 0x55,
    OPCODE_POP_RBP = 0x5d,
    MAX_EPILOGUE = 8 * AARCH64_INSTRUCTION,
};

/* What is known of the pc of the next frame. */
enum position {
    AT_CALL,      /* a return address, which the compiler has described */
    AT_LEAF_CALL, /* a return address that it may not have: the callee cannot reach a safepoint */
    INTERRUPTED,  /* anywhere in the body of a method */
    IN_PROLOGUE,  /* or in the epilogue, where nothing is inlined */
};

struct walk {
    struct code_cache *code;
    struct jvm *jvm;
    const struct snapshot *snapshot; /* may be NULL */
    bool blocked;                    /* so the stack in memory is still the one to be walked */
    bool ran_out;                    /* of the snapshot */
    struct frame_registers at;
    enum position position;
    struct java_stack *stack;
};

/* What one step has come to. */
enum step { STEP_ON, STEP_END, STEP_CUT, STEP_FAILED };

static uint64_t stack_word(struct walk *walk, uint64_t address)
{
    const struct snapshot *snapshot = walk->snapshot;
    uint64_t word = 0;
    if (snapshot && snapshot->size >= WORD && address - snapshot->sp <= snapshot->size - WORD)
        memcpy(&word, snapshot->bytes + (address - snapshot->sp), WORD);
    else if (walk->blocked)
        word = jvm_word(walk->jvm, address);
    else
        walk->ran_out = true;
    return word;
}

static bool on_aarch64(const struct walk *walk)
{
    return walk->jvm->abi == ABI_AARCH64;
}

static uint64_t slot_address(const struct walk *walk, enum frame_slot slot)
{
    int64_t words = on_aarch64(walk) ? slots[slot].aarch64 : slots[slot].x86_64;
    return walk->at.fp + (uint64_t)(words * WORD);
}

static uint64_t read_slot(struct walk *walk, enum frame_slot slot)
{
    return stack_word(walk, slot_address(walk, slot));
}

/* The caller of a frame that ends at `sp`, with a return address and a saved frame pointer. */
static struct frame_registers caller_at(struct walk *walk, uint64_t sp)
{
    return (struct frame_registers){
        .pc = stack_word(walk, sp - WORD), .sp = sp, .fp = stack_word(walk, sp - WORD - WORD)};
}

static struct frame_registers read_anchor(struct walk *walk, uint64_t anchor)
{
    const struct vm_layout *vm = &walk->jvm->vm;
    struct frame_registers at = {.pc = stack_word(walk, anchor + vm->anchor_pc),
                                 .sp = stack_word(walk, anchor + vm->anchor_sp),
                                 .fp = stack_word(walk, anchor + vm->anchor_fp)};
    if (at.sp && !at.pc)
        at.pc = stack_word(walk, at.sp - WORD);
    return at;
}

/* As in native code, the innermost frame of a running thread gets no line. Returns false if there
 * is no room for the frame. */
static bool push(struct walk *walk, const struct java_method *method, int bci, bool inlined)
{
    struct java_stack *stack = walk->stack;
    if (method->hidden)
        return true;
    if (!stack->depth && walk->position >= INTERRUPTED)
        bci = NO_BCI;
    const struct frame *frame = metadata_frame(walk->code->metadata, method, bci, inlined);
    if (!frame || stack->depth == MAX_STACK_DEPTH)
        return false;
    stack->frames[stack->depth++] = frame;
    return true;
}

static bool has_visible_caller(const struct scope *scope)
{
    while ((scope = scope->caller))
        if (!scope->method->hidden)
            return true;
    return false;
}

static enum step push_compiled(struct walk *walk, const struct code_blob *blob)
{
    uint64_t pc = walk->at.pc;
    if (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1])
        pc = stack_word(walk, walk->at.sp + blob->original_pc_offset);
    const struct scope *scope = NULL;
    /* An address describes the instructions before it, so an interrupted one is past its own. */
    if (walk->position != IN_PROLOGUE)
        scope = code_cache_scope(walk->code, blob, pc + (walk->position == INTERRUPTED),
                                 walk->position == AT_CALL);
    if (!scope && walk->position == AT_CALL)
        return STEP_FAILED;
    for (scope = scope ? scope : &blob->outermost; scope; scope = scope->caller)
        if (!push(walk, scope->method, scope->bci, has_visible_caller(scope)))
            return STEP_CUT;
    return STEP_ON;
}

static enum step step_blob(struct walk *walk)
{
    const struct code_blob *blob = code_cache_blob(walk->code, walk->at.pc);
    if (!blob)
        return STEP_FAILED;
    /* Such as the stub to which the thawed frames of a virtual thread return. */
    if (!blob->frame_size)
        return walk->stack->depth ? STEP_CUT : STEP_FAILED;
    enum step step = blob->kind == BLOB_STUB ? STEP_ON : push_compiled(walk, blob);
    walk->at = caller_at(walk, walk->at.sp + blob->frame_size);
    /* A stub with a frame is not always the JVM's: native code calls Java through one. */
    if (blob->kind == BLOB_STUB && walk->stack->depth &&
        !code_cache_contains(walk->code, walk->at.pc))
        return STEP_CUT;
    return step;
}

static enum step step_interpreted(struct walk *walk)
{
    if (walk->at.fp % WORD || slot_address(walk, SLOT_LAST_FIXED) < walk->at.sp)
        return STEP_FAILED;
    uint64_t address = read_slot(walk, SLOT_METHOD), bytecode = read_slot(walk, SLOT_BYTECODE);
    if (walk->ran_out)
        return STEP_CUT;
    const struct java_method *method = metadata_method(walk->code->metadata, address);
    if (!method)
        return STEP_FAILED;
    bool is_native = !method->code_size;
    if (!is_native && bytecode - method->code >= method->code_size)
        return STEP_FAILED;
    if (!push(walk, method, is_native ? NO_BCI : (int)(bytecode - method->code), false))
        return STEP_CUT;
    struct frame_registers caller = caller_at(walk, walk->at.fp + WORD + WORD);
    /* On aarch64 an interpreted caller's sp lies below all the room for its operands, of which the
     * callee's frame takes what is unused. */
    if (!on_aarch64(walk) || !code_cache_is_interpreter(walk->code, caller.pc))
        caller.sp = read_slot(walk, SLOT_CALLER_SP);
    walk->at = caller;
    return STEP_ON;
}

/* The JVM has called Java code here, and has saved the anchor of the Java frames further out. */
static enum step step_call_stub(struct walk *walk)
{
    uint64_t wrapper = read_slot(walk, SLOT_CALL_WRAPPER);
    if (walk->at.fp < walk->at.sp || wrapper <= walk->at.fp)
        return STEP_FAILED;
    walk->at = read_anchor(walk, wrapper + walk->jvm->vm.wrapper_anchor);
    return walk->at.sp ? STEP_ON : STEP_END;
}

static enum step step_out(struct walk *walk)
{
    uint64_t sp = walk->at.sp;
    enum step step;
    if (walk->at.pc == walk->code->call_stub_return)
        step = step_call_stub(walk);
    else if (code_cache_is_interpreter(walk->code, walk->at.pc))
        step = step_interpreted(walk);
    else
        step = step_blob(walk);
    walk->position = AT_CALL;
    if (walk->ran_out)
        return STEP_CUT;
    return step == STEP_ON && walk->at.sp <= sp ? STEP_FAILED : step;
}

static void finish(struct walk *walk, enum step step)
{
    for (int i = 0; step == STEP_ON && i < MAX_STEPS; i++)
        step = step_out(walk);
    struct java_stack *stack = walk->stack;
    bool torn = jvm_recover(walk->jvm);
    if (torn || step == STEP_FAILED || (step != STEP_END && !stack->depth))
        stack->result = WALK_FAILED;
    else
        stack->result = step == STEP_END ? WALK_COMPLETE : WALK_CUT;
}

static struct walk start(struct code_cache *code, const struct snapshot *snapshot,
                         struct java_stack *stack)
{
    stack->depth = 0;
    stack->result = WALK_FAILED;
    return (struct walk){
        .code = code, .jvm = code->metadata->jvm, .snapshot = snapshot, .stack = stack};
}

void walk_from_anchor(struct code_cache *code, uint64_t anchor, const struct snapshot *snapshot,
                      struct java_stack *stack)
{
    struct walk walk = start(code, snapshot, stack);
    walk.blocked = true;
    walk.at = read_anchor(&walk, anchor);
    finish(&walk, walk.at.sp ? STEP_ON : STEP_END);
}

static bool is_compiled(const struct walk *walk, uint64_t pc)
{
    return code_cache_contains(walk->code, pc) && !code_cache_is_interpreter(walk->code, pc);
}

/* While the interpreter builds or removes a frame, the time goes to the caller. Either rbp is still
 * the caller's, or the frame has only its return address and saved rbp for sure. If the caller is
 * compiled code, rbp may be that of a frame much further out, so there the walk fails. */
static enum step enter_interpreter(struct walk *walk)
{
    uint64_t end = slot_address(walk, SLOT_LAST_FIXED);
    uint64_t lr = walk->snapshot->lr;
    if (is_compiled(walk, lr) && stack_word(walk, walk->at.fp + WORD) != lr)
        return STEP_FAILED;
    if (end < walk->at.sp) {
        walk->at = caller_at(walk, walk->at.fp + WORD + WORD);
        return code_cache_is_interpreter(walk->code, walk->at.pc) ? STEP_ON : STEP_FAILED;
    }
    /* On aarch64 that return address is still in the link register, and the stack has stale ones.
     */
    for (uint64_t at = walk->at.sp; !on_aarch64(walk) && at < end && !walk->ran_out; at += WORD)
        if (is_compiled(walk, stack_word(walk, at)))
            return STEP_FAILED;
    return walk->ran_out ? STEP_FAILED : STEP_ON;
}

/* A whole frame leaves the stack aligned. It is also aligned just after rbp has been pushed, and
 * just before it is popped. */
static enum step enter_x86_method(struct walk *walk, const struct code_blob *blob)
{
    struct frame_registers at = walk->at;
    bool in_prologue = at.pc < blob->frame_complete;
    if (at.sp % STACK_ALIGNMENT) {
        at = (struct frame_registers){
            .pc = stack_word(walk, at.sp), .sp = at.sp + WORD, .fp = at.fp};
    } else if (jvm_u8(walk->jvm, at.pc) == OPCODE_POP_RBP ||
               (in_prologue && jvm_u8(walk->jvm, at.pc - 1) == OPCODE_PUSH_RBP)) {
        at = caller_at(walk, at.sp + WORD + WORD);
    } else {
        walk->position = in_prologue ? IN_PROLOGUE : INTERRUPTED;
        return STEP_ON;
    }
    walk->position = IN_PROLOGUE;
    enum step step = push_compiled(walk, blob);
    walk->at = at;
    walk->position = AT_CALL;
    return step;
}

/* A stub has either pushed nothing, or has a frame pointer. Its time goes to its caller. */
static enum step enter_x86_stub(struct walk *walk)
{
    struct frame_registers at = walk->at;
    uint64_t top = stack_word(walk, at.sp);
    if (code_cache_contains(walk->code, top))
        walk->at = (struct frame_registers){.pc = top, .sp = at.sp + WORD, .fp = at.fp};
    else if (at.fp - at.sp <= MAX_STUB_FRAME)
        walk->at = caller_at(walk, at.fp + WORD + WORD);
    else
        return STEP_FAILED;
    walk->position = AT_LEAF_CALL;
    return STEP_ON;
}

/* Only the link register is sure to name the caller in a prologue, and in an epilogue only once the
 * frame is gone. Elsewhere in those, the stack is cut. */
static enum step enter_aarch64_method(struct walk *walk, const struct code_blob *blob)
{
    uint8_t bytes[MAX_EPILOGUE];
    struct aarch64_code code = {.start = walk->at.pc, .bytes = bytes, .size = sizeof bytes};
    if (!block_cache_read(&walk->jvm->cache, code.start, bytes, sizeof bytes))
        return STEP_FAILED;
    struct aarch64_frame rest;
    bool in_prologue = walk->at.pc < blob->frame_complete;
    bool returns = !in_prologue && aarch64_frame_ahead(code, code.start, &rest);
    if (!in_prologue && (!returns || rest.size == (int64_t)blob->frame_size))
        return STEP_ON;
    walk->position = IN_PROLOGUE;
    enum step step = push_compiled(walk, blob);
    walk->position = AT_CALL;
    walk->at.pc = walk->snapshot->lr;
    return returns && !rest.size ? step : STEP_CUT;
}

/* A stub that has a frame pointer has saved the link register beside it. */
static enum step enter_aarch64_stub(struct walk *walk, const struct code_blob *blob)
{
    uint64_t lr = walk->snapshot->lr, fp = walk->at.fp;
    if (!code_cache_contains(walk->code, lr) || (lr >= blob->code && lr < blob->end))
        return STEP_FAILED;
    if (fp - walk->at.sp <= MAX_STUB_FRAME && stack_word(walk, fp + WORD) == lr)
        walk->at = caller_at(walk, fp + WORD + WORD);
    walk->at.pc = lr;
    walk->position = AT_LEAF_CALL;
    return STEP_ON;
}

static enum step enter_blob(struct walk *walk, const struct code_blob *blob)
{
    if (blob->kind == BLOB_STUB)
        return on_aarch64(walk) ? enter_aarch64_stub(walk, blob) : enter_x86_stub(walk);
    return on_aarch64(walk) ? enter_aarch64_method(walk, blob) : enter_x86_method(walk, blob);
}

void walk_from_java(struct code_cache *code, const struct snapshot *snapshot,
                    struct java_stack *stack)
{
    struct walk walk = start(code, snapshot, stack);
    walk.at = (struct frame_registers){.pc = snapshot->pc, .sp = snapshot->sp, .fp = snapshot->fp};
    walk.position = INTERRUPTED;
    if (code_cache_is_interpreter(code, snapshot->pc)) {
        finish(&walk, enter_interpreter(&walk));
        return;
    }
    const struct code_blob *blob = code_cache_blob(code, snapshot->pc);
    finish(&walk, blob ? enter_blob(&walk, blob) : STEP_FAILED);
}

/* Walks from the generated code whose callee's frame ends at `sp`. */
static bool walk_from_return(struct walk walk, uint64_t sp)
{
    walk.stack->depth = 0;
    walk.at = caller_at(&walk, sp);
    walk.position = AT_LEAF_CALL;
    finish(&walk, STEP_ON);
    return walk.stack->result != WALK_FAILED;
}

/* Where the outermost native frame ends, by the frame pointers that the JDK's own libraries keep; 0
 * if they do not lead to generated code. */
static uint64_t follow_frame_pointers(struct walk walk)
{
    uint64_t sp = walk.snapshot->sp, fp = walk.snapshot->fp;
    for (int i = 0; i < MAX_NATIVE_FRAMES && fp >= sp && !walk.ran_out; i++) {
        struct frame_registers caller = caller_at(&walk, fp + WORD + WORD);
        if (code_cache_contains(walk.code, caller.pc))
            return caller.sp;
        sp = caller.sp;
        fp = caller.fp;
    }
    return 0;
}

/* Whether the native frames lie wholly below `sp`. If so, the first return address into generated
 * code that passes is the live one, and not a stale one in a native frame's unused space. */
static bool holds_native_frames(const struct walk *walk, uint64_t sp, const struct stack *native)
{
    const struct language_host *host = walk->jvm->host;
    struct snapshot part = *walk->snapshot;
    part.size = sp - part.sp;
    return host->unwind(host->context, &part) == native;
}

/* On aarch64 a native frame has its return address anywhere, so only the native unwinder knows
 * where it ends. */
static enum step leave_aarch64_native(struct walk *walk)
{
    const struct language_host *host = walk->jvm->host;
    walk->at = host->last_frame(host->context, walk->snapshot);
    walk->position = AT_LEAF_CALL;
    return code_cache_contains(walk->code, walk->at.pc) ? STEP_ON : STEP_FAILED;
}

void walk_from_native(struct code_cache *code, const struct snapshot *snapshot,
                      const struct stack *native, struct java_stack *stack)
{
    struct walk walk = start(code, snapshot, stack);
    if (on_aarch64(&walk)) {
        finish(&walk, leave_aarch64_native(&walk));
        return;
    }
    uint64_t end = follow_frame_pointers(walk);
    if (end && walk_from_return(walk, end))
        return;
    int candidates = 0;
    for (size_t size = WORD; size <= snapshot->size && candidates < MAX_CANDIDATES; size += WORD) {
        end = snapshot->sp + size;
        if (!code_cache_contains(code, stack_word(&walk, end - WORD)))
            continue;
        candidates++;
        if (walk_from_return(walk, end) && holds_native_frames(&walk, end, native))
            return;
    }
    stack->result = WALK_FAILED;
}
