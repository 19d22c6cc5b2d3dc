/* A code object may be freed, and another made at its address. So frames are cached by a hash of
 * what identifies the code, and that is read each time. */
#include "code.h"

#include "line_table.h"
#include "objects.h"
#include "threadtop/runtime/rules/python.h"

#include <string.h>

enum { FUNCTION_SIZE = 256, FILE_SIZE = 1024, MAX_TABLE_SIZE = 1 << 20, INSTRUCTION_SIZE = 2 };

struct code {
    uint64_t address, name, file, line_table;
    int32_t first_line, version;
    bool has_text; /* the two below have been read */
    char name_text[FUNCTION_SIZE], file_text[FILE_SIZE];
};

static bool read_header(struct py_reader *reader, uint64_t address, struct code *code)
{
    const struct py_layout *layout = &reader->layout;
    if (py_type_of(reader, address) != PY_CODE)
        return false;
    code->address = address;
    code->name = py_word(reader, address + layout->code.name);
    code->file = py_word(reader, address + layout->code.file);
    code->line_table = py_word(reader, address + layout->code.line_table);
    code->first_line = py_int(reader, address + layout->code.first_line);
    code->version = layout->code.version ? py_int(reader, address + layout->code.version) : 0;
    code->has_text = false;
    return !reader->memory.failed;
}

static bool read_text(struct py_reader *reader, struct code *code)
{
    if (!code->has_text)
        code->has_text = py_string(reader, code->name, code->name_text, sizeof code->name_text) &&
                         py_string(reader, code->file, code->file_text, sizeof code->file_text);
    return code->has_text;
}

static uint64_t hash_header(const struct code *code)
{
    const uint64_t fields[] = {code->address,
                               code->name,
                               code->file,
                               code->line_table,
                               (uint32_t)code->first_line,
                               (uint32_t)code->version};
    return hash_bytes(0, (const char *)fields, sizeof fields);
}

/* From 3.12 each code object has a serial number. Before, a new one can have the very pointers of
 * an old one, so its names are hashed too. The standard library's functions are spared that, since
 * they are not freed. 0 on failure. */
static uint64_t identify(struct py_reader *reader, struct code *code)
{
    uint64_t header = hash_header(code);
    if (code->version || map_get(&reader->library_code, header))
        return header;
    if (!read_text(reader, code))
        return 0;
    if (strchr(code->name_text, '<') || !python_is_standard_library(code->file_text))
        return hash_text(hash_text(header, code->name_text), code->file_text);
    py_cache_put(&reader->library_code, header, reader);
    return header;
}

/* As py_line_at(). */
static int read_line(struct py_reader *reader, const struct code *code, int32_t offset)
{
    if (offset < 0)
        return code->first_line > 0 ? code->first_line : 0;
    if (py_type_of(reader, code->line_table) != PY_BYTES)
        return -1;
    uint64_t size = py_word(reader, code->line_table + PY_OBJECT_SIZE);
    if (!size && py_is_since(reader, 10))
        return 0; /* a tool has removed the table */
    if (size > MAX_TABLE_SIZE)
        return 0;
    uint8_t *bytes = mem_zeroed(size + 1, 1);
    struct py_line_table table = {.minor = reader->layout.minor,
                                  .first_line = code->first_line,
                                  .bytes = bytes,
                                  .size = size};
    bool is_read = block_cache_read(&reader->memory, code->line_table + PY_BYTES_DATA, bytes, size);
    int line = is_read ? py_line_at(&table, (uint32_t)offset) : -1;
    free(bytes);
    return line;
}

static const struct frame *make_frame(struct py_reader *reader, struct code *code, int32_t offset)
{
    int line = read_line(reader, code, offset);
    if (line < 0 || !read_text(reader, code))
        return NULL;
    struct frame frame = {.function = code->name_text,
                          .module = basename(code->file_text),
                          .file = code->file_text,
                          .line = line,
                          .language = LANGUAGE_PYTHON};
    return reader->host->keep_frame(reader->host->context, frame);
}

const struct frame *py_link_frame(struct py_reader *reader, const struct py_link *link)
{
    struct code code;
    uint64_t identity = read_header(reader, link->code, &code) ? identify(reader, &code) : 0;
    if (!identity)
        return NULL;
    uint64_t key = hash_number(identity, (uint32_t)link->offset);
    const struct frame *frame = map_get(&reader->frames, key);
    if (frame)
        return frame;
    frame = make_frame(reader, &code, link->offset);
    if (frame)
        py_cache_put(&reader->frames, key, frame);
    return frame;
}

/* Tracebacks leave out a frame that is being set up, and the helper under a class's __init__. */
static bool has_started(struct py_reader *reader, const struct py_link *link)
{
    uint32_t field = reader->layout.code.first_traceable;
    return !field || link->in_generator ||
           link->offset >= (int64_t)py_int(reader, link->code + field) * INSTRUCTION_SIZE;
}

bool py_chain_describe(struct py_reader *reader, struct py_chain *chain)
{
    for (size_t i = 0; i < chain->depth; i++) {
        struct py_link *link = &chain->links[i];
        if (py_type_of(reader, link->code) != PY_CODE)
            return false;
        if (!has_started(reader, link))
            continue;
        link->frame = py_link_frame(reader, link);
        if (!link->frame)
            return false;
    }
    return !reader->memory.failed;
}

bool py_frame_is(const struct frame *frame, const char *module, const char *function)
{
    if (!frame || strcmp(frame->module, module) != 0)
        return false;
    const char *dot = strrchr(frame->function, '.');
    return strcmp(dot ? dot + 1 : frame->function, function) == 0 &&
           python_is_standard_library(frame->file);
}

uint64_t py_link_names(struct py_reader *reader, const struct py_link *link)
{
    return py_word(reader, link->code + reader->layout.code.names);
}
