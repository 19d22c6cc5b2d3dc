#include "chain.h"

#include <string.h>

enum {
    INSTRUCTION_SIZE = 2,
    MAX_BYTECODE_SIZE = 1 << 24,
    MAX_WALKED_FRAMES = 2048, /* twice Python's usual limit on recursion */
    /* Who owns a frame. From OWNER_INTERPRETER on, it only marks where C has called Python. */
    OWNER_GENERATOR = 1,
    OWNER_INTERPRETER = 3,
    /* A second read ends once this many callers are as they were. */
    CONFIRMING_CALLERS = 3,
};

uint64_t py_current_frame(struct py_reader *reader, uint64_t state)
{
    const struct py_layout *layout = &reader->layout;
    uint64_t holder =
        layout->thread.cframe ? py_word(reader, state + layout->thread.cframe) : state;
    return holder ? py_word(reader, holder + layout->thread.frame) : 0;
}

static int64_t read_offset(struct py_reader *reader, uint64_t frame, uint64_t code)
{
    const struct py_layout *layout = &reader->layout;
    uint64_t position = frame + layout->frame.position;
    if (py_is_since(reader, 11))
        return (int64_t)(py_word(reader, position) - code - layout->code.bytecode);
    return (int64_t)py_int(reader, position) * (py_is_since(reader, 10) ? INSTRUCTION_SIZE : 1);
}

static uint8_t owner_of(struct py_reader *reader, uint64_t frame)
{
    uint32_t field = reader->layout.frame.owner;
    return field ? block_cache_u8(&reader->memory, frame + field) : 0;
}

/* Reads the frame at `*cursor`, and moves the cursor to its caller. Returns false if it is torn. */
static bool read_link(struct py_reader *reader, uint64_t *cursor, struct py_link *link)
{
    const struct py_layout *layout = &reader->layout;
    uint64_t frame = *cursor, code = py_reference(reader, frame + layout->frame.code);
    int64_t offset = read_offset(reader, frame, code);
    if (!code || offset < -INSTRUCTION_SIZE || offset > MAX_BYTECODE_SIZE)
        return false;
    *link = (struct py_link){.address = frame,
                             .code = code,
                             .offset = (int32_t)offset,
                             .is_entry = !py_is_since(reader, 11),
                             .in_generator = owner_of(reader, frame) == OWNER_GENERATOR};
    if (layout->frame.is_entry)
        link->is_entry = block_cache_u8(&reader->memory, frame + layout->frame.is_entry);
    *cursor = py_word(reader, frame + layout->frame.back);
    return !reader->memory.failed;
}

/* Moves the cursor past the frames that mark a call from C. Returns whether there were any. */
static bool skip_markers(struct py_reader *reader, uint64_t *cursor)
{
    enum { MAX_MARKERS = 4 };
    int count = 0;
    for (; count < MAX_MARKERS && *cursor && owner_of(reader, *cursor) >= OWNER_INTERPRETER;
         count++)
        *cursor = py_word(reader, *cursor + reader->layout.frame.back);
    return count > 0;
}

static bool next_link(struct py_reader *reader, uint64_t *cursor, struct py_link *link)
{
    if (!read_link(reader, cursor, link))
        return false;
    link->is_entry |= skip_markers(reader, cursor);
    return !reader->memory.failed;
}

/* The index of the link at this address; the chain's depth if there is none. */
static size_t find_link(const struct py_chain *chain, uint64_t address)
{
    size_t at = 0;
    while (at < chain->depth && chain->links[at].address != address)
        at++;
    return at;
}

bool py_chain_walk(struct py_reader *reader, uint64_t frame, size_t limit, struct py_chain *chain)
{
    skip_markers(reader, &frame);
    while (frame && chain->depth < limit) {
        bool is_cycle = find_link(chain, frame) < chain->depth;
        if (is_cycle || !next_link(reader, &frame, &chain->links[chain->depth]))
            return false;
        chain->depth++;
    }
    chain->beyond = frame;
    return !reader->memory.failed;
}

struct py_link py_chain_outermost(struct py_reader *reader, const struct py_chain *chain)
{
    struct py_link link = chain->depth ? chain->links[chain->depth - 1] : (struct py_link){0};
    uint64_t frame = chain->beyond;
    for (size_t depth = chain->depth; frame; depth++)
        if (depth == MAX_WALKED_FRAMES || !next_link(reader, &frame, &link))
            return (struct py_link){0};
    return link;
}

static void drop_inner_links(struct py_chain *chain, size_t count)
{
    chain->depth -= count;
    memmove(chain->links, chain->links + count, chain->depth * sizeof *chain->links);
}

/* It looks for the innermost frame that is still there, with callers that have not moved on. */
bool py_chain_confirm(struct py_reader *reader, uint64_t state, struct py_chain *chain)
{
    uint64_t frame = py_current_frame(reader, state);
    skip_markers(reader, &frame);
    size_t first = 0, matched = 0; /* the links from `first` on that this read has matched */
    for (size_t depth = 0; frame && depth < MAX_WALKED_FRAMES; depth++) {
        struct py_link link;
        if (!next_link(reader, &frame, &link))
            return false;
        size_t at = find_link(chain, link.address);
        if (at == chain->depth || chain->links[at].code != link.code) {
            matched = 0;
        } else if (matched && at == first + matched && chain->links[at].offset == link.offset) {
            matched++;
        } else {
            first = at;
            matched = 1;
        }
        bool is_whole = matched && first + matched == chain->depth && frame == chain->beyond;
        if (is_whole || matched > CONFIRMING_CALLERS) {
            drop_inner_links(chain, first);
            return true;
        }
    }
    return false;
}

uint64_t py_local(struct py_reader *reader, const struct py_link *link, size_t index)
{
    return py_reference(reader, link->address + reader->layout.frame.locals + index * PY_WORD);
}
