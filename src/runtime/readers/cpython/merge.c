/* Each native frame of the evaluation loop runs a series of Python frames, which ends with one that
 * C has called. So the loops are replaced by those series, in order. */
#include "merge.h"

#include "threadtop/base/text.h"
#include "threadtop/runtime/rules.h"
#include "threadtop/runtime/rules/python.h"
#include "threadtop/symbols/shared_stacks.h"

#include <string.h>

#define EVALUATION_LOOP "_PyEval_EvalFrameDefault"
#define API_FUNCTIONS "Py* _Py*"
/* Functions that only pass a call on, or that the wait's resource says more than. */
#define PLUMBING                                                                                   \
    API_FUNCTIONS " cfunction_* method_* call_function* do_call* slot_* wrap* acquire_timed* "     \
                  "lock_* rlock_* _thread_* _TAIL_CALL_* object_vacall* type_call*"

struct builder {
    size_t depth;
    bool cut;
    const struct frame *frames[MAX_STACK_DEPTH];
};

static void add(struct builder *builder, const struct frame *frame)
{
    if (builder->depth == MAX_STACK_DEPTH)
        builder->cut = true;
    else if (frame)
        builder->frames[builder->depth++] = frame;
}

static const struct stack *finish(struct py_reader *reader, const struct builder *builder)
{
    if (!builder->depth)
        return NULL;
    return shared_stacks_keep(reader->host->stacks, builder->frames, builder->depth, builder->cut);
}

/* The compiler may split the function, and add a suffix to the parts. */
static bool is_loop(const struct frame *frame)
{
    return frame->function && !frame->inlined &&
           strncmp(frame->function, EVALUATION_LOOP, strlen(EVALUATION_LOOP)) == 0;
}

/* A program that has the interpreter linked in has functions of its own in the same module. */
static bool is_interpreter(const struct py_reader *reader, const struct frame *frame)
{
    return strcmp(frame->module, reader->module) == 0 &&
           (text_listed("python* libpython*", frame->module) || !frame->function ||
            text_listed(PLUMBING, frame->function));
}

static bool is_builtin(const struct frame *frame)
{
    return frame->function && !frame->inlined && !text_listed(PLUMBING, frame->function);
}

size_t py_innermost_loop(const struct stack *native)
{
    size_t at = 0;
    while (at < native->depth && !is_loop(native->frames[at]))
        at++;
    return at;
}

bool py_calls_library(const struct py_reader *reader, const struct stack *native)
{
    for (size_t i = 0, loop = py_innermost_loop(native); i < loop; i++)
        if (!is_interpreter(reader, native->frames[i]))
            return true;
    return false;
}

bool py_stacks_agree(const struct py_chain *chain, const struct stack *native)
{
    size_t loops = 0, entries = 0;
    for (size_t i = 0; i < native->depth; i++)
        loops += is_loop(native->frames[i]);
    for (size_t i = 0; i < chain->depth; i++)
        entries += chain->links[i].is_entry;
    return loops == entries || (loops < entries ? native->cut : chain->beyond != 0);
}

/* Adds the series of Python frames that starts at link `next`, and returns where it ends. */
static size_t add_series(struct builder *builder, const struct py_chain *chain, size_t next)
{
    while (next < chain->depth) {
        const struct py_link *link = &chain->links[next++];
        add(builder, link->frame);
        if (link->is_entry)
            break;
    }
    return next;
}

/* The frames that are surely inside all Python frames, even if an evaluation loop has no name. */
static void add_leaf_frames(struct py_reader *reader, struct builder *builder,
                            const struct stack *native)
{
    for (size_t i = 0; i < native->depth && !is_interpreter(reader, native->frames[i]); i++)
        add(builder, native->frames[i]);
}

static const struct frame *own_frame(struct py_reader *reader, const char *function)
{
    struct frame frame = {
        .function = function, .module = reader->module, .file = PYTHON_BUILTIN_FILE};
    return reader->host->keep_frame(reader->host->context, frame);
}

/* The code that starts a thread or the interpreter would only set a stack apart from a cut one. */
static bool is_start(const struct frame *frame)
{
    return stack_is_runtime(frame) || text_listed("python*", frame->module);
}

/* Returns how many links it has used. */
static size_t interleave(struct py_reader *reader, struct builder *builder,
                         const struct py_merge *merge)
{
    const struct py_chain *chain = merge->chain;
    size_t next = 0;
    for (size_t i = 0; i < merge->native->depth; i++) {
        const struct frame *frame = merge->native->frames[i];
        bool is_outside = next == chain->depth;
        if (is_outside && (chain->beyond || is_start(frame)))
            continue;
        if (is_loop(frame))
            next = add_series(builder, chain, next);
        else if (!is_interpreter(reader, frame))
            add(builder, frame);
        else if (!next && merge->with_builtins && is_builtin(frame))
            add(builder, own_frame(reader, frame->function));
    }
    return next;
}

const struct stack *py_merge(struct py_reader *reader, const struct py_merge *merge)
{
    const struct py_chain *chain = merge->chain;
    struct builder builder = {.cut = chain->beyond != 0};
    size_t next = 0;
    if (merge->collecting)
        add(&builder, own_frame(reader, PYTHON_GC_FRAME));
    else if (merge->native && py_stacks_agree(chain, merge->native))
        next = interleave(reader, &builder, merge);
    else if (merge->native)
        add_leaf_frames(reader, &builder, merge->native);
    for (; next < chain->depth; next++)
        add(&builder, chain->links[next].frame);
    return finish(reader, &builder);
}

const struct stack *py_stack_without_chain(struct py_reader *reader, const struct stack *native)
{
    struct builder builder = {.cut = true};
    for (size_t i = 0, loop = py_innermost_loop(native); i < loop; i++)
        if (!is_interpreter(reader, native->frames[i]))
            add(&builder, native->frames[i]);
    add(&builder, own_frame(reader, PYTHON_UNREAD_FRAME));
    return finish(reader, &builder);
}
