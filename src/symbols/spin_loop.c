#include "spin_loop.h"

#define MEMORY REGISTER_BIT(REGISTER_MEMORY)

enum {
    MAX_LOOP = 24,       /* instructions, in a loop and in a detour from it */
    MAX_PLAIN_LOOP = 10, /* the same, if it has several branches and no pause */
    MAX_PLAIN_BRANCHES = 3,
    MAX_PADDING = 15,   /* bytes that align a branch's target */
    MAX_DECODED = 2000, /* for one address, since paths multiply at each branch */
    PASSES = 4,         /* over a loop, for values to go round it through other registers */
    X86_RUN_UP = 96,    /* bytes */
    X86_SP = 4,
    X86_CARRY_FLAG = 0x01,
    X86_ZERO_FLAG = 0x40,
};

struct step {
    size_t at;
    struct operation operation;
};

/* A search for a spin loop through steps[0]. */
struct search {
    const struct code_bytes *code;
    struct step steps[MAX_LOOP];
    size_t len;
    int budget;
};

/* What a loop's values depend on. */
struct data_flow {
    register_set carried;         /* computed from their own values in an earlier pass */
    register_set counters;        /* those of them that are only stepped */
    register_set reads[MAX_LOOP]; /* for each step, all that its inputs derive from */
};

static struct operation decode(const struct code_bytes *code, size_t at)
{
    if (at >= code->size)
        return (struct operation){.kind = OP_WORK};
    if (code->abi == ABI_AARCH64)
        return operation_decode_aarch64(code->bytes + at, code->size - at);
    return operation_decode_x86(code->bytes + at, code->size - at, code->abi == ABI_X86_64);
}

/* x86 cannot be decoded backwards. But decoding that starts in mid-instruction falls into step
 * within a few instructions, so this starts well before `pc`. */
static struct step step_before(const struct code_bytes *code, size_t pc)
{
    size_t run_up = code->abi == ABI_AARCH64 ? sizeof(uint32_t) : X86_RUN_UP;
    for (size_t at = pc > run_up ? pc - run_up : 0; at < pc;) {
        struct operation operation = decode(code, at);
        if (at + operation.size == pc)
            return (struct step){.at = at, .operation = operation};
        at += operation.size && at + operation.size < pc ? operation.size : 1;
    }
    return (struct step){.operation.kind = OP_WORK};
}

static size_t following(const struct step *step)
{
    return step->at + step->operation.size;
}

static size_t target_of(const struct step *step)
{
    return step->at + (size_t)step->operation.target;
}

static bool is_on_path(const struct search *search, size_t at)
{
    for (size_t i = 0; i < search->len; i++)
        if (search->steps[i].at == at)
            return true;
    return false;
}

static size_t count_of(const struct search *search, enum operation_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < search->len; i++)
        count += search->steps[i].operation.kind == kind;
    return count;
}

static bool is_taken(const struct search *loop, size_t branch)
{
    return loop->steps[(branch + 1) % loop->len].at != following(&loop->steps[branch]);
}

static register_set sources_of(const register_set sources[REGISTERS], register_set registers)
{
    register_set all = 0;
    for (int number = 0; number < REGISTERS; number++)
        all |= registers & REGISTER_BIT(number) ? sources[number] : 0;
    return all;
}

/* False if the loop moves through memory, or computes what it tries to store, as the retry loop of
 * a lock-free update does. */
static bool follow_data(const struct search *loop, struct data_flow *flow)
{
    register_set sources[REGISTERS], written = 0, not_stepped = 0, addresses = 0, stored = 0;
    for (int number = 0; number < REGISTERS; number++)
        sources[number] = REGISTER_BIT(number);
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t i = 0; i < loop->len; i++) {
            const struct operation *operation = &loop->steps[i].operation;
            flow->reads[i] = sources_of(sources, operation->inputs | operation->address);
            addresses |= sources_of(sources, operation->address);
            if (operation->kind == OP_EXCHANGE)
                stored |= sources_of(sources, operation->inputs & ~MEMORY);
            for (int number = 0; number < REGISTERS; number++)
                if (operation->outputs & REGISTER_BIT(number))
                    sources[number] = flow->reads[i];
            written |= operation->outputs;
            not_stepped |= operation->kind == OP_STEP ? 0 : operation->outputs;
        }
        for (int number = 0; number < REGISTERS; number++)
            flow->carried |= sources[number] & written & REGISTER_BIT(number);
    }
    flow->counters = flow->carried & ~not_stepped;
    return !(addresses & flow->carried) && !(stored & (flow->carried | MEMORY));
}

/* Where a detour from the loop has got to. */
struct detour {
    size_t at, len;
    register_set counters; /* that it has not reset */
    bool has_counters, has_worked;
};

/* Whether the detour does some work and comes straight back, with the count of passes intact. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_LOOP */
static bool is_loop_body(struct search *loop, struct detour detour)
{
    if (is_on_path(loop, detour.at))
        return detour.has_worked && (detour.counters || !detour.has_counters);
    if (--loop->budget < 0)
        return true;
    struct step step = {.at = detour.at, .operation = decode(loop->code, detour.at)};
    const struct operation *operation = &step.operation;
    if (++detour.len > MAX_LOOP || !operation->size || operation->kind == OP_LEAVE)
        return false;
    detour.counters &= ~(operation->outputs & ~operation->inputs);
    detour.has_worked |= operation->kind == OP_WORK || operation->kind == OP_ATOMIC ||
                         operation->inputs & operation->outputs;
    if (operation->kind == OP_BRANCH || operation->kind == OP_JUMP) {
        detour.at = target_of(&step);
        if (is_loop_body(loop, detour))
            return true;
    }
    detour.at = following(&step);
    return operation->kind != OP_JUMP && is_loop_body(loop, detour);
}

/* The code does not show which way a branch goes. In `for (...) if (enabled) sum += ...`, the path
 * that skips the body looks like a spin loop. */
static bool skips_body(struct search *loop, const struct data_flow *flow, size_t branch)
{
    const struct step *step = &loop->steps[branch];
    struct detour detour = {.at = is_taken(loop, branch) ? following(step) : target_of(step),
                            .counters = flow->counters,
                            .has_counters = flow->counters != 0};
    return is_loop_body(loop, detour);
}

static bool is_contiguous(const struct search *loop)
{
    size_t start = SIZE_MAX, end = 0, size = 0;
    for (const struct step *step = loop->steps; step < loop->steps + loop->len; step++) {
        start = step->at < start ? step->at : start;
        end = following(step) > end ? following(step) : end;
        size += step->operation.size;
    }
    return end - start <= size + MAX_PADDING;
}

/* Ordinary code is full of cycles that it never goes round. So a loop with several branches and no
 * pause must be small and in one piece, and each branch must test the count or memory that others
 * may write. */
static bool is_plausible(struct search *loop, const struct data_flow *flow)
{
    size_t branches = count_of(loop, OP_BRANCH);
    if (branches == 1 || count_of(loop, OP_PAUSE))
        return true;
    if (branches > MAX_PLAIN_BRANCHES || loop->len > MAX_PLAIN_LOOP || !is_contiguous(loop))
        return false;
    register_set stack_pointer = loop->code->abi == ABI_AARCH64 ? 0 : REGISTER_BIT(X86_SP);
    for (size_t i = 0; i < loop->len; i++) {
        register_set reads = flow->reads[i];
        if (loop->steps[i].operation.kind != OP_BRANCH || reads & flow->counters)
            continue;
        if (!(reads & MEMORY) || reads & stack_pointer || skips_body(loop, flow, i))
            return false;
    }
    return true;
}

static bool only_waits(struct search *loop)
{
    struct data_flow flow = {0};
    if (!follow_data(loop, &flow) || flow.carried != flow.counters)
        return false;
    bool waits = false;
    register_set bounded = 0;
    for (size_t i = 0; i < loop->len; i++) {
        if (loop->steps[i].operation.kind != OP_BRANCH)
            continue;
        bounded |= flow.reads[i] & flow.counters;
        waits |= flow.reads[i] & MEMORY && !(flow.reads[i] & flow.counters);
    }
    return waits && bounded == flow.counters && is_plausible(loop, &flow);
}

/* Extends the path to `at`. If that leads to a spin loop, the path is left as that loop. Only its
 * first step may be an exchange. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_LOOP */
static bool find_loop(struct search *search, size_t at)
{
    if (is_on_path(search, at))
        return at == search->steps[0].at && only_waits(search);
    if (search->len == MAX_LOOP || --search->budget < 0)
        return false;
    struct step step = {.at = at, .operation = decode(search->code, at)};
    enum operation_kind kind = step.operation.kind;
    if (kind == OP_WORK || kind == OP_ATOMIC || kind == OP_LEAVE ||
        (kind == OP_EXCHANGE && search->len))
        return false;
    search->steps[search->len++] = step;
    if (((kind == OP_BRANCH || kind == OP_JUMP) && find_loop(search, target_of(&step))) ||
        (kind != OP_JUMP && find_loop(search, following(&step))))
        return true;
    search->len--;
    return false;
}

/* For a loop that tests the old value of an exchange: which values make it try again. */
static void find_failing_value(const struct search *loop, struct sampled_code *sampled)
{
    bool with_nonzero = false;
    size_t i = 1;
    for (; loop->steps[i].operation.kind != OP_BRANCH; i++)
        with_nonzero |= loop->steps[i].operation.compares_with_nonzero;
    enum branch_condition condition = loop->steps[i].operation.condition;
    if (condition == BRANCH_OTHER)
        return;
    bool retries_if_equal = is_taken(loop, i) == (condition == BRANCH_IF_EQUAL);
    sampled->failure.number = __builtin_ctzll(loop->steps[0].operation.outputs);
    sampled->failure.if_set = retries_if_equal == with_nonzero;
    /* The operand may be one byte, with stale bits above it. */
    sampled->failure.mask = sampled->failure.if_set ? UINT8_MAX : UINT64_MAX;
}

static struct sampled_code examine_exchange(const struct code_bytes *code, struct step exchange)
{
    struct sampled_code sampled = {.instruction = INSTRUCTION_ATOMIC};
    struct search search = {.code = code, .budget = MAX_DECODED};
    if (!find_loop(&search, exchange.at))
        return sampled;
    if (exchange.operation.result == RESULT_OLD_VALUE) {
        find_failing_value(&search, &sampled);
        return sampled;
    }
    sampled.failure.number = REGISTER_FLAGS;
    sampled.failure.if_set = exchange.operation.result == RESULT_CARRY_FLAG;
    sampled.failure.mask = sampled.failure.if_set ? X86_CARRY_FLAG : X86_ZERO_FLAG;
    return sampled;
}

static bool is_atomic(enum operation_kind kind)
{
    return kind == OP_ATOMIC || kind == OP_EXCHANGE || kind == OP_FENCE;
}

/* The timer's interrupt is taken once a slow instruction has finished, so the time belongs to the
 * instruction before `pc`. */
struct sampled_code spin_loop_examine(const struct code_bytes *code, size_t pc)
{
    struct step before = step_before(code, pc);
    enum operation_kind last = before.operation.kind, next = decode(code, pc).kind;
    if (last == OP_EXCHANGE)
        return examine_exchange(code, before);
    struct search search = {.code = code, .budget = MAX_DECODED};
    if (last == OP_PAUSE || next == OP_PAUSE ||
        (last != OP_ATOMIC && next != OP_EXCHANGE && find_loop(&search, pc)))
        return (struct sampled_code){.instruction = INSTRUCTION_SPIN};
    bool atomic = is_atomic(last) || is_atomic(next);
    return (struct sampled_code){.instruction = atomic ? INSTRUCTION_ATOMIC : INSTRUCTION_ORDINARY};
}

enum instruction spin_loop_instruction(const struct sampled_code *sampled,
                                       const uint64_t *registers, uint64_t flags)
{
    if (!sampled->failure.mask)
        return sampled->instruction;
    int number = sampled->failure.number;
    bool is_set = (number == REGISTER_FLAGS ? flags : registers[number]) & sampled->failure.mask;
    return is_set == sampled->failure.if_set ? INSTRUCTION_SPIN : sampled->instruction;
}
