/* Refines the kind of a wait. Runtimes build both their locks and their idle waits from the same
 * few primitives, so the frames above a wait decide first, and its futex's layout second. */
#include "pattern_filter.h"
#include "runtime_list.h"
#include "threadtop/runtime/rules.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Frames further out are callers, and do not describe this wait. As many again are matched from
     * the first frame of a language on. */
    INNER_FRAMES = 16,
    MAX_MATCHED_FRAMES = 2 * INNER_FRAMES,
    FRAME_TEXT_SIZE = 512,
};

/* A wait, in the form that rules are matched against. */
struct subject {
    const struct stack *stack;
    const struct wait_kind *kind; /* without the stack */
    enum resource_kind resource;
    bool conclusive_layout;
    size_t depth, innermost;
    char frames[MAX_MATCHED_FRAMES + 1][FRAME_TEXT_SIZE]; /* "module!function"; then one "" */
    struct pattern_filter filter;                         /* of `frames` */
};

static const enum wait_kind_id kind_by_layout[RESOURCE_KINDS] = {
    [RESOURCE_LOCK] = WAIT_LOCK,
    [RESOURCE_MUTEX] = WAIT_MUTEX,
    [RESOURCE_RWLOCK] = WAIT_RWLOCK,
    [RESOURCE_BARRIER] = WAIT_BARRIER,
    [RESOURCE_CONDVAR] = WAIT_CONDVAR,
    [RESOURCE_JOIN] = WAIT_JOIN,
    [RESOURCE_SEMAPHORE] = WAIT_SEMAPHORE,
    [RESOURCE_PARK] = WAIT_PARK,
    [RESOURCE_MALLOC_LOCK] = WAIT_MALLOC_LOCK,
    [RESOURCE_MONITOR] = WAIT_LOCK,
    [RESOURCE_OBJECT_LOCK] = WAIT_LOCK,
    [RESOURCE_OBJECT_RWLOCK] = WAIT_RWLOCK,
    [RESOURCE_CLASS_INIT] = WAIT_STATIC_INITIALIZER,
    [RESOURCE_GIL] = WAIT_PYTHON_GIL,
    [RESOURCE_PLAIN_LOCK] = WAIT_LOCK,
    [RESOURCE_LATCH] = WAIT_LATCH,
    [RESOURCE_FUTURE] = WAIT_FUTURE,
};

/* The frame that made the system call, past inlined code and i386's entry point in the vDSO. */
static size_t innermost_function(const struct stack *stack)
{
    size_t at = 0;
    while (at < stack->depth &&
           (stack->frames[at]->inlined || strcmp(stack->frames[at]->module, "[vdso]") == 0))
        at++;
    return at;
}

/* Whether the layout gives the kind of the wait, whatever the caller is. */
static bool is_conclusive(const struct resource *resource)
{
    return resource->kind == RESOURCE_MUTEX || resource->kind == RESOURCE_JOIN ||
           resource->kind == RESOURCE_MALLOC_LOCK;
}

static size_t matched_depth(const struct stack *stack)
{
    size_t depth = INNER_FRAMES;
    for (size_t i = 0; depth == INNER_FRAMES && i < INNER_FRAMES && i < stack->depth; i++)
        if (stack->frames[i]->language != LANGUAGE_NATIVE)
            depth += i + 1;
    return stack->depth < depth ? stack->depth : depth;
}

static void write_frame(char text[FRAME_TEXT_SIZE], const struct frame *frame)
{
    bool native = frame->language == LANGUAGE_NATIVE;
    snprintf(text, FRAME_TEXT_SIZE, "%s%s%s!%s", native ? "" : language_names[frame->language],
             native ? "" : ":", frame->module, frame->function ? frame->function : "");
}

static void describe_subject(struct subject *subject, const struct wait_detail *detail,
                             const struct wait_kind *kind)
{
    const struct stack *stack = detail->stack;
    subject->stack = stack;
    subject->kind = kind;
    subject->resource = detail->resource.kind;
    subject->conclusive_layout = kind->state == STATE_FUTEX && is_conclusive(&detail->resource);
    subject->depth = matched_depth(stack);
    subject->innermost = innermost_function(stack);
    subject->filter = (struct pattern_filter){0};
    for (size_t i = 0; i < subject->depth; i++) {
        write_frame(subject->frames[i], stack->frames[i]);
        pattern_filter_add(&subject->filter, subject->frames[i]);
    }
    subject->frames[subject->depth][0] = '\0';
}

static bool applies_to_kind(const struct frame_rule *rule, const struct wait_kind *kind)
{
    if (rule->io_or_sleep)
        return (kind->state == STATE_IO || kind->state == STATE_SLEEP) &&
               kind->cause != CAUSE_STORAGE && kind->cause != CAUSE_MEMORY;
    return wait_kinds[rule->kind].state == kind->state &&
           (rule->from == WAIT_NONE || rule->from == kind->id);
}

static bool applies(const struct frame_rule *rule, const struct subject *subject)
{
    return applies_to_kind(rule, subject->kind) &&
           (!subject->conclusive_layout || rule->overrides_layout) &&
           (rule->resource == RESOURCE_NONE || rule->resource == subject->resource) &&
           pattern_filter_passes(&subject->filter, rule->frame) &&
           (!rule->caller || pattern_filter_passes(&subject->filter, rule->caller)) &&
           (!rule->callee || pattern_filter_passes(&subject->filter, rule->callee));
}

/* One rule, tried on one frame of a wait. */
struct attempt {
    const struct runtime_rules *runtime;
    const struct frame_rule *rule;
    const struct subject *subject;
    size_t at;
};

static bool frame_matches(const struct subject *subject, size_t at, const char *pattern)
{
    return fnmatch(pattern, subject->frames[at], FNM_EXTMATCH) == 0;
}

/* Whether a frame has no symbol, and is in the matched frame's module or the runtime's program. */
static bool is_own_unnamed(const struct attempt *attempt, size_t at)
{
    const struct frame *const *frames = attempt->subject->stack->frames;
    return !frames[at]->function &&
           (strcmp(frames[at]->module, frames[attempt->at]->module) == 0 ||
            name_is_listed(attempt->runtime->programs, frames[at]->module));
}

static bool caller_matches(const struct attempt *attempt)
{
    size_t at = attempt->at + 1;
    while (attempt->rule->skips_unnamed && at < attempt->subject->depth &&
           is_own_unnamed(attempt, at))
        at++;
    return frame_matches(attempt->subject, at, attempt->rule->caller);
}

static bool callee_matches(const struct attempt *attempt)
{
    size_t inner = attempt->at; /* how many frames are left to look at */
    while (attempt->rule->skips_unnamed && inner && is_own_unnamed(attempt, inner - 1))
        inner--;
    return inner && frame_matches(attempt->subject, inner - 1, attempt->rule->callee);
}

static bool waits_directly(const struct attempt *attempt)
{
    for (size_t i = 0; i < attempt->at; i++)
        if (!is_own_unnamed(attempt, i) && !stack_is_runtime(attempt->subject->stack->frames[i]))
            return false;
    return true;
}

static bool outer_frame_matches(const struct attempt *attempt)
{
    const struct stack *stack = attempt->subject->stack;
    for (size_t i = attempt->at + 1; i < stack->depth; i++) {
        char text[FRAME_TEXT_SIZE];
        write_frame(text, stack->frames[i]);
        if (fnmatch(attempt->rule->outer, text, FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}

static bool succeeds(const struct attempt *attempt)
{
    const struct frame_rule *rule = attempt->rule;
    return (!rule->innermost || attempt->at == attempt->subject->innermost) &&
           frame_matches(attempt->subject, attempt->at, rule->frame) &&
           (!rule->caller || caller_matches(attempt)) &&
           (!rule->callee || callee_matches(attempt)) &&
           (!rule->direct || waits_directly(attempt)) &&
           (!rule->outer || outer_frame_matches(attempt));
}

/* Tries either the fallback rules or the others. The kind is WAIT_NONE if none matches. */
static struct refinement first_match(const struct subject *subject, bool fallback)
{
    ARRAY_EACH (runtime, all_runtime_rules) {
        const struct frame_rule *rule = (*runtime)->frame_rules;
        for (; rule && rule->kind != WAIT_NONE; rule++) {
            if (rule->fallback != fallback || !applies(rule, subject))
                continue;
            struct attempt attempt = {.runtime = *runtime, .rule = rule, .subject = subject};
            for (; attempt.at < subject->depth; attempt.at++)
                if (succeeds(&attempt))
                    return (struct refinement){.kind = rule->kind,
                                               .runtime = (*runtime)->name,
                                               .rule = rule->frame,
                                               .frame = subject->stack->frames[attempt.at]};
        }
    }
    return (struct refinement){.kind = WAIT_NONE};
}

static struct refinement refine_by_frames(const struct wait_evidence *evidence,
                                          const struct wait_kind *kind)
{
    const struct wait_detail *detail = &evidence->detail;
    /* Until a futex has been looked up, a rule could contradict a conclusive layout. */
    bool awaits_lookup = kind->state == STATE_FUTEX && detail->resource.kind == RESOURCE_NONE &&
                         evidence->letter != LETTER_GOROUTINE;
    if (!detail->stack || awaits_lookup)
        return (struct refinement){.kind = WAIT_NONE};
    struct subject subject;
    describe_subject(&subject, detail, kind);
    struct refinement found = first_match(&subject, false);
    return found.kind != WAIT_NONE ? found : first_match(&subject, true);
}

/* Whether the stack shows who called the C library. Module names are interned. */
static bool shows_caller(const struct stack *stack)
{
    return stack &&
           (!stack->cut || stack->frames[stack->depth - 1]->module != stack->frames[0]->module);
}

struct refinement runtime_refine(const struct wait_evidence *evidence, enum wait_kind_id otherwise)
{
    const struct wait_detail *detail = &evidence->detail;
    enum state state = wait_kinds[otherwise].state;
    struct refinement found = refine_by_frames(evidence, &wait_kinds[otherwise]);
    if (found.kind != WAIT_NONE)
        return found;
    enum wait_kind_id kind = kind_by_layout[detail->resource.kind];
    if (state == STATE_FUTEX && kind != WAIT_NONE && evidence->letter != LETTER_GOROUTINE &&
        (!detail->resource.needs_stack || shows_caller(detail->stack)))
        return (struct refinement){.kind = kind, .by_layout = true};
    return (struct refinement){.kind = otherwise};
}
