#include "threadtop/analysis/call_site.h"

#include "function_words.h"
#include "threadtop/runtime/rules.h"

#include <fnmatch.h>
#include <string.h>

enum {
    HINTING_FRAMES = 3, /* callers further out describe the thread, and not its wait */
    /* Code with no symbols often waits through wrappers, so its callers tell its sites apart too.
     */
    UNNAMED_KEY_FRAMES = 3,
};

/* The innermost frame decides, and for one frame the last rule. */
static const struct user_rule *find_user_rule(const struct stack *stack,
                                              const user_rule_list *rules)
{
    const struct user_rule *found = NULL;
    struct arena arena = {0};
    for (size_t i = 0; rules && rules->len && !found && i < stack->depth; i++)
        VEC_EACH (rule, *rules)
            if (fnmatch(rule->glob, frame_name(stack->frames[i], &arena), 0) == 0)
                found = rule;
    arena_free(&arena);
    return found;
}

static uint64_t hash_function(uint64_t hash, const struct frame *frame)
{
    return frame->function ? hash_text(hash, frame->function) : hash_text(hash, frame->module);
}

/* A name tells a thread's function from others. Of a lambda, only the frames that call it do. */
static uint64_t entry_of(const struct stack *stack, size_t outermost_own)
{
    uint64_t hash = 0;
    for (size_t i = outermost_own; i < stack->depth; i++)
        hash = hash_function(hash, stack->frames[i]);
    return hash;
}

/* Takes the program's own frames from the inside out. `index` counts those that are no wrappers. */
static void add_frame(struct call_site *site, size_t depth, size_t index,
                      struct function_words words)
{
    enum name_hint hint = words.hint;
    const struct frame *frame = site->stack->frames[depth];
    if (!index) {
        site->frame = frame;
        site->depth = depth;
        site->key = frame->key;
    } else if (!site->frame->function && !site->under) {
        site->under = frame->function ? frame : NULL;
        site->key = index < UNNAMED_KEY_FRAMES ? hash_number(site->key, frame->key) : site->key;
    }

    /* That the caller of a caller is a loop or a task holds for every wait. */
    bool too_general = index && (hint == HINT_LOOP || hint == HINT_TASK);
    if (site->hint == HINT_NONE && hint != HINT_NONE && index < HINTING_FRAMES && !too_general) {
        site->hint = hint;
        site->hinted_by = frame;
        site->names_queue = words.names_queue;
        site->key = hash_number(site->key, frame->key);
    }
}

/* Go's names begin with their package, whose words, such as "main", say nothing of the function. */
static const char *without_package(const struct frame *frame)
{
    size_t len = strlen(frame->module);
    bool qualified = frame->language == LANGUAGE_GO &&
                     strncmp(frame->function, frame->module, len) == 0 &&
                     frame->function[len] == '.';
    return qualified ? frame->function + len + 1 : frame->function;
}

static const struct frame *find_library_loop(const struct stack *stack)
{
    for (size_t depth = stack->depth; depth-- > 0;) {
        const struct frame *frame = stack->frames[depth];
        if (frame->language != LANGUAGE_NATIVE && frame->function &&
            function_words_read(without_package(frame)).hint == HINT_WORK)
            return frame;
    }
    return NULL;
}

struct call_site call_site_of(const struct stack *stack, const user_rule_list *rules)
{
    if (!stack)
        return (struct call_site){0};
    struct call_site site = {.stack = stack, .user_rule = find_user_rule(stack, rules)};
    size_t index = 0, innermost = stack->depth, outermost = 0, task = stack->depth;
    for (size_t depth = stack_site_start(stack); depth < stack->depth; depth++) {
        const struct frame *frame = stack->frames[depth];
        if (stack_is_runtime(frame))
            continue;
        innermost = depth < innermost ? depth : innermost;
        outermost = depth;
        struct function_words words = frame->function && index < HINTING_FRAMES
                                          ? function_words_read(without_package(frame))
                                          : (struct function_words){0};
        task = words.hint == HINT_TASK && depth < task ? depth : task;
        if (!words.wrapper)
            add_frame(&site, depth, index++, words);
    }
    if (!index && innermost < stack->depth)
        add_frame(&site, innermost, 0, (struct function_words){0});
    site.library_loop = site.frame ? NULL : find_library_loop(stack);
    if (site.library_loop)
        site.key = site.library_loop->key;
    site.in_request = stack_runs_request(stack);
    site.in_task = task < outermost || site.in_request;
    if (site.in_request)
        site.key = hash_number(site.key, site.in_request);
    site.in_entry = site.frame && site.depth == outermost && !stack->cut && !site.in_request;
    site.entry = stack->cut ? 0 : entry_of(stack, outermost);
    return site;
}

static bool same_function(const struct frame *a, const struct frame *b)
{
    return a->key == b->key ||
           (a->function && b->function && strcmp(a->function, b->function) == 0);
}

size_t stacks_shared_depth(const struct stack *a, const struct stack *b)
{
    size_t shared = 0;
    while (shared < a->depth && shared < b->depth &&
           same_function(a->frames[a->depth - 1 - shared], b->frames[b->depth - 1 - shared]))
        shared++;
    return shared;
}

/* Such a function makes all its calls from one line, and there is seldom more than one. */
bool stacks_share_own_code(const struct stack *a, const struct stack *b)
{
    size_t named = 0;
    for (size_t i = 1, shared = stacks_shared_depth(a, b); i <= shared; i++) {
        const struct frame *frame = a->frames[a->depth - i];
        if (frame->function && !stack_is_runtime(frame) &&
            (frame->key != b->frames[b->depth - i]->key || ++named > 1))
            return true;
    }
    return false;
}
