#include "classify_log.h"

#include "threadtop/base/text.h"

#include <string.h>

enum { LOGGED_FRAMES = 8 };

struct flag {
    bool set;
    const char *name;
};

/* The value may come from the target, so it can neither end its quotes nor drive a terminal. */
static void write_text(FILE *log, const char *key, const char *value)
{
    if (!value)
        return;
    fprintf(log, "%s=\"", key);
    while (*value) {
        struct glyph glyph = text_next(&value, false);
        if (strchr("\"\\", *glyph.bytes))
            fputc('\\', log);
        fwrite(glyph.bytes, 1, glyph.len, log);
    }
    fputs("\" ", log);
}

static void write_flags(FILE *log, const char *key, const struct flag *flags, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        if (!flags[i].set)
            continue;
        fprintf(log, "%s%s%s", any ? "" : key, any ? "," : "=", flags[i].name);
        any = true;
    }
    if (any)
        fputc(' ', log);
}

/* The innermost frames, each followed by its caller. NULL if there are none. */
static const char *stack_text(const struct stack *stack, struct arena *arena)
{
    if (!stack || !stack->depth)
        return NULL;
    const char *text = frame_name(stack->frames[0], arena);
    for (size_t i = 1; i < stack->depth && i < LOGGED_FRAMES; i++)
        text = arena_printf(arena, "%s < %s", text, frame_name(stack->frames[i], arena));
    bool more = stack->cut || stack->depth > LOGGED_FRAMES;
    return more ? arena_printf(arena, "%s < ...", text) : text;
}

static void write_evidence(FILE *log, const struct wait_evidence *evidence, struct arena *arena)
{
    const struct condition *condition = &evidence->condition;
    const struct flag condition_flags[] = {
        {condition->freezer == FREEZER_FROZEN, "frozen"},
        {condition->freezer == FREEZER_UNKNOWN, "freezer_unknown"},
        {condition->dumping_core, "dumping_core"},
        {condition->kernel_thread, "kernel_thread"},
    };
    const struct resource *resource = &evidence->detail.resource;
    const struct flag resource_flags[] = {
        {resource->timed, "timed"},
        {resource->writing, "writing"},
        {resource->needs_stack, "needs_stack"},
    };
    write_text(log, "letter", (char[]){evidence->letter, '\0'});
    write_text(log, "call", evidence->call);
    write_text(log, "wchan", evidence->wchan);
    write_flags(log, "condition", condition_flags, ARRAY_LEN(condition_flags));
    fprintf(log, "resource=%s ", resource_kind_names[resource->kind]);
    write_flags(log, "resource_flags", resource_flags, ARRAY_LEN(resource_flags));
    write_text(log, "stack", stack_text(evidence->detail.stack, arena));
}

static void write_rule(FILE *log, const struct decision *decision)
{
    if (!decision->rule_line) {
        fputs("rule=none ", log);
        return;
    }
    const struct flag matched_on[] = {
        {decision->matched_on & MATCHED_LETTER, "letter"},
        {decision->matched_on & MATCHED_CALL, "call"},
        {decision->matched_on & MATCHED_WCHAN, "wchan"},
        {decision->matched_on & MATCHED_RESOURCE, "resource"},
        {decision->matched_on & MATCHED_TEST, "test"},
    };
    fprintf(log, "rule=classify.c:%d ", decision->rule_line);
    write_flags(log, "matched", matched_on, ARRAY_LEN(matched_on));
    write_text(log, "rule_state", state_info[wait_kinds[decision->rule_kind].state].name);
    write_text(log, "rule_kind", wait_kinds[decision->rule_kind].label);
}

static void write_refinement(FILE *log, const struct refinement *refinement, struct arena *arena)
{
    write_text(log, "runtime", refinement->runtime);
    write_text(log, "runtime_rule", refinement->rule);
    write_text(log, "frame", refinement->frame ? frame_name(refinement->frame, arena) : NULL);
    if (refinement->by_layout)
        fputs("by_layout=yes ", log);
}

void classify_log_write(FILE *log, const struct wait_evidence *evidence,
                        const struct decision *decision)
{
    struct arena arena = {0};
    write_evidence(log, evidence, &arena);
    write_rule(log, decision);
    write_refinement(log, &decision->refinement, &arena);
    fprintf(log, "kind=\"%s\"\n", wait_kinds[decision->refinement.kind].label);
    fflush(log);
    arena_free(&arena);
}
