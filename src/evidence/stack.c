#include "threadtop/evidence/stack.h"

#include <inttypes.h>
#include <string.h>

const char *const language_names[LANGUAGES] = {[LANGUAGE_NATIVE] = "native",
                                               [LANGUAGE_JAVA] = "java",
                                               [LANGUAGE_PYTHON] = "python",
                                               [LANGUAGE_GO] = "go"};

static const char *keep_text(struct stack_store *store, const char *text)
{
    size_t before = store->strings.index.len;
    const char *kept = strings_keep(&store->strings, text);
    if (text && store->strings.index.len > before)
        store->bytes += strlen(text);
    return kept;
}

static struct frame with_key(struct frame frame)
{
    frame.offset = frame.function ? 0 : frame.offset;
    frame.key =
        hash_text(hash_text(hash_text(frame.offset, frame.function), frame.module), frame.file);
    frame.key = hash_number(hash_number(frame.key, (uint64_t)frame.line), frame.inlined);
    if (frame.instruction != INSTRUCTION_ORDINARY)
        frame.key = hash_number(frame.key, frame.instruction);
    if (frame.language != LANGUAGE_NATIVE)
        frame.key = hash_text(frame.key, language_names[frame.language]);
    return frame;
}

const struct frame *stack_find_frame(const struct stack_store *store, struct frame frame)
{
    return map_get(&store->frames, with_key(frame).key);
}

const struct frame *stack_keep_frame(struct stack_store *store, struct frame frame)
{
    frame = with_key(frame);
    struct frame *kept = map_get(&store->frames, frame.key);
    if (kept)
        return kept;
    frame.function = keep_text(store, frame.function);
    frame.module = keep_text(store, frame.module);
    frame.file = keep_text(store, frame.file);
    frame.source = keep_text(store, frame.source);
    frame.package = keep_text(store, frame.package);
    kept = ARENA_NEW(&store->arena, struct frame);
    *kept = frame;
    map_put(&store->frames, frame.key, kept);
    store->bytes += sizeof frame;
    return kept;
}

static uint64_t key_of(const struct frame *const *frames, size_t depth, bool cut)
{
    uint64_t key = hash_number(0, cut);
    for (size_t i = 0; i < depth; i++)
        key = hash_number(key, frames[i]->key);
    return key;
}

const struct stack *stack_find(const struct stack_store *store, const struct frame *const *frames,
                               size_t depth, bool cut)
{
    return map_get(&store->stacks, key_of(frames, depth, cut));
}

const struct stack *stack_keep(struct stack_store *store, const struct frame *const *frames,
                               size_t depth, bool cut)
{
    uint64_t key = key_of(frames, depth, cut);
    struct stack *stack = map_get(&store->stacks, key);
    if (stack)
        return stack;
    size_t size = sizeof *stack + depth * sizeof *frames;
    stack = arena_zeroed(&store->arena, size);
    *stack = (struct stack){.key = key, .cut = cut, .depth = depth};
    memcpy(stack->frames, frames, depth * sizeof *frames);
    map_put(&store->stacks, key, stack);
    store->bytes += size;
    return stack;
}

void stack_store_free(struct stack_store *store)
{
    map_free(&store->frames);
    map_free(&store->stacks);
    strings_free(&store->strings);
    arena_free(&store->arena);
}

const char *frame_name(const struct frame *frame, struct arena *arena)
{
    if (frame->function)
        return frame->function;
    if (!frame->offset)
        return frame->module;
    return arena_printf(arena, "%s+0x%" PRIx64, frame->module, frame->offset);
}

const char *frame_label(const struct frame *frame, struct arena *arena)
{
    const char *name = frame_name(frame, arena);
    if (!frame->file)
        return name;
    if (!frame->line)
        return arena_printf(arena, "%s (%s)", name, basename(frame->file));
    return arena_printf(arena, "%s (%s:%d)", name, basename(frame->file), frame->line);
}

bool stack_has_language(const struct stack *stack, enum language language)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (stack->frames[i]->language == language)
            return true;
    return false;
}

bool stack_in_language(const struct stack *stack)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (stack->frames[i]->language != LANGUAGE_NATIVE)
            return true;
    return false;
}

bool stack_has_function(const struct stack *stack, const char *function)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (stack->frames[i]->function && strcmp(stack->frames[i]->function, function) == 0)
            return true;
    return false;
}
