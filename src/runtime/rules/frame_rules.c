/* Refines the kind of a wait. Runtimes build both their locks and their idle waits from the same
 * few primitives, so the frames above a wait decide first, and its futex's layout second. */
#include "runtime_list.h"
#include "threadtop/runtime/rules.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_MATCHED_FRAMES = 14, /* frames further out are callers, and do not describe this wait */
    FRAME_TEXT_SIZE = 512,
};

/* A wait, in the form that rules are matched against. */
struct subject {
    enum state state;
    enum resource_kind resource;
    bool conclusive_layout;
    size_t depth, innermost;
    char frames[MAX_MATCHED_FRAMES + 1][FRAME_TEXT_SIZE]; /* "module!function"; then one "" */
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
    if (resource->kind == RESOURCE_CONDVAR)
        return !resource->needs_stack && !resource->timed;
    return resource->kind == RESOURCE_MUTEX || resource->kind == RESOURCE_JOIN ||
           resource->kind == RESOURCE_MALLOC_LOCK;
}

static void describe_subject(struct subject *subject, const struct wait_detail *detail,
                             enum state state)
{
    const struct stack *stack = detail->stack;
    subject->state = state;
    subject->resource = detail->resource.kind;
    subject->conclusive_layout = state == STATE_FUTEX && is_conclusive(&detail->resource);
    subject->depth = stack->depth < MAX_MATCHED_FRAMES ? stack->depth : MAX_MATCHED_FRAMES;
    subject->innermost = innermost_function(stack);
    for (size_t i = 0; i < subject->depth; i++) {
        const struct frame *frame = stack->frames[i];
        snprintf(subject->frames[i], FRAME_TEXT_SIZE, "%s!%s", frame->module,
                 frame->function ? frame->function : "");
    }
    subject->frames[subject->depth][0] = '\0';
}

static bool applies(const struct frame_rule *rule, const struct subject *subject)
{
    return wait_kinds[rule->kind].state == subject->state &&
           (!subject->conclusive_layout || rule->overrides_layout) &&
           (rule->resource == RESOURCE_NONE || rule->resource == subject->resource);
}

static bool matches_frame(const struct frame_rule *rule, const struct subject *subject, size_t at)
{
    return (!rule->innermost || at == subject->innermost) &&
           fnmatch(rule->frame, subject->frames[at], FNM_EXTMATCH) == 0 &&
           (!rule->caller || fnmatch(rule->caller, subject->frames[at + 1], FNM_EXTMATCH) == 0);
}

/* Tries either the fallback rules or the others. The kind is WAIT_NONE if none matches. */
static struct refinement first_match(const struct subject *subject, const struct stack *stack,
                                     bool fallback)
{
    ARRAY_EACH (runtime, all_runtime_rules) {
        const struct frame_rule *rule = (*runtime)->frame_rules;
        for (; rule && rule->kind != WAIT_NONE; rule++) {
            if (rule->fallback != fallback || !applies(rule, subject))
                continue;
            for (size_t i = 0; i < subject->depth; i++)
                if (matches_frame(rule, subject, i))
                    return (struct refinement){.kind = rule->kind,
                                               .runtime = (*runtime)->name,
                                               .rule = rule->frame,
                                               .frame = stack->frames[i]};
        }
    }
    return (struct refinement){.kind = WAIT_NONE};
}

static struct refinement refine_by_frames(const struct wait_detail *detail, enum state state)
{
    /* Until a futex has been looked up, a rule could contradict a conclusive layout. */
    if (!detail->stack || (state == STATE_FUTEX && detail->resource.kind == RESOURCE_NONE))
        return (struct refinement){.kind = WAIT_NONE};
    struct subject subject;
    describe_subject(&subject, detail, state);
    struct refinement found = first_match(&subject, detail->stack, false);
    return found.kind != WAIT_NONE ? found : first_match(&subject, detail->stack, true);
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
    struct refinement found = refine_by_frames(detail, state);
    if (found.kind != WAIT_NONE)
        return found;
    enum wait_kind_id kind = kind_by_layout[detail->resource.kind];
    if (state == STATE_FUTEX && kind != WAIT_NONE &&
        (!detail->resource.needs_stack || shows_caller(detail->stack)))
        return (struct refinement){.kind = kind, .by_layout = true};
    return (struct refinement){.kind = otherwise};
}
