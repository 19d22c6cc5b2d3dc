#include "attach.h"

#include <string.h>

enum {
    MAX_READS = 64,
    MAX_PTHREAD_SIZE = 1024, /* no C library has a thread's id further into its structure */
    /* Where a type object points to its own type: with 32 bits, and with the longer headers of
     * free-threaded builds and of those that trace references. */
    TYPE_IN_32_BITS = 4,
    TYPE_IN_LONG_HEADER = 24,
};

/* libpython3.so is only a stub, so the names with a minor version go first. NULL is the
 * executable. */
static const char *const candidates[] = {"libpython3.8* libpython3.9* libpython3.1*", "libpython*",
                                         NULL};

static uint64_t symbol(const struct py_reader *reader, const char *modules, const char *name)
{
    return reader->host->symbol(reader->host->context, modules, name);
}

/* Py_Version exists from 3.11. Before that, a function that each version has added tells it, even
 * where the file has been renamed. 0 if it is none of these. */
static int minor_version(struct py_reader *reader, const char *modules)
{
    enum { MAJOR = 3, MAJOR_SHIFT = 24, MINOR_SHIFT = 16 };
    uint64_t address = symbol(reader, modules, "Py_Version");
    if (address) {
        uint32_t version = block_cache_u32(&reader->memory, address);
        return version >> MAJOR_SHIFT == MAJOR ? (uint8_t)(version >> MINOR_SHIFT) : 0;
    }
    if (symbol(reader, modules, "PyIter_Send"))
        return 10;
    if (symbol(reader, modules, "PyCMethod_New"))
        return 9;
    return symbol(reader, modules, "Py_RunMain") ? 8 : 0;
}

/* Whether the pointer at `offset` in a type leads to `type`, which is its own type. */
static bool has_metatype_at(struct py_reader *reader, uint64_t type, size_t offset, size_t size)
{
    uint64_t metatype = 0, again = 0;
    block_cache_read(&reader->memory, type + offset, &metatype, size);
    block_cache_read(&reader->memory, metatype + offset, &again, size);
    return metatype && metatype == again;
}

static enum attach_result check_object_header(struct py_reader *reader, const char *modules)
{
    uint64_t type = symbol(reader, modules, "PyCode_Type");
    if (!type)
        return ATTACH_UNSUPPORTED;
    if (has_metatype_at(reader, type, PY_OBJECT_TYPE, PY_WORD))
        return ATTACH_OK;
    if (has_metatype_at(reader, type, TYPE_IN_32_BITS, sizeof(uint32_t)) ||
        has_metatype_at(reader, type, TYPE_IN_LONG_HEADER, PY_WORD))
        return ATTACH_UNSUPPORTED;
    return ATTACH_NOT_YET; /* the dynamic loader has not relocated it */
}

static uint32_t published_value(struct py_reader *reader, uint32_t place)
{
    return block_cache_u32(&reader->memory, reader->runtime + place);
}

/* A patch release may move the fields of the interpreter's large structure. */
static bool adopt_published(struct py_reader *reader)
{
    struct py_layout *layout = &reader->layout;
    layout->interpreter.next = published_value(reader, layout->published.next);
    layout->interpreter.threads = published_value(reader, layout->published.threads);
    layout->interpreter.gil = published_value(reader, layout->published.gil);
    layout->interpreter.collecting = published_value(reader, layout->published.gc) +
                                     published_value(reader, layout->published.collecting);
    return published_value(reader, layout->published.interpreters) ==
               layout->runtime.interpreters &&
           published_value(reader, layout->published.frame) == layout->thread.frame &&
           published_value(reader, layout->published.pthread) == layout->thread.pthread &&
           published_value(reader, layout->published.locals) == layout->frame.locals &&
           published_value(reader, layout->published.bytecode) == layout->code.bytecode;
}

static enum attach_result check_runtime(struct py_reader *reader)
{
    const struct py_layout *layout = &reader->layout;
    if (!py_int(reader, reader->runtime + layout->runtime.initialized))
        return ATTACH_NOT_YET;
    uint64_t interpreter = py_word(reader, reader->runtime + layout->runtime.main_interpreter);
    uint64_t thread = py_word(reader, interpreter + layout->interpreter.threads);
    if (!thread || py_word(reader, thread + PY_THREAD_INTERPRETER) != interpreter)
        return ATTACH_NOT_YET;
    return ATTACH_OK;
}

/* glibc describes the field for debuggers. With another C library, it is the one word that equals
 * the process id in the main thread's structure. */
static uint32_t find_pthread_tid(struct py_reader *reader)
{
    enum { OFFSET_IN_DESCRIPTION = 8 };
    uint64_t description = symbol(reader, "libc.so* libc-*", "_thread_db_pthread_tid");
    if (!description)
        description = symbol(reader, "libpthread*", "_thread_db_pthread_tid");
    if (description) {
        uint32_t offset = block_cache_u32(&reader->memory, description + OFFSET_IN_DESCRIPTION);
        return offset < MAX_PTHREAD_SIZE ? offset : 0;
    }
    uint64_t pthread = py_word(reader, reader->runtime + reader->layout.runtime.main_thread);
    uint32_t found = 0;
    for (uint32_t offset = PY_WORD; offset < MAX_PTHREAD_SIZE; offset += sizeof(pid_t)) {
        if (py_int(reader, pthread + offset) != reader->host->pid)
            continue;
        if (found)
            return 0;
        found = offset;
    }
    return found;
}

static enum attach_result attach_module(struct py_reader *reader, const char *modules)
{
    const struct py_layout *layout = py_layout_of(minor_version(reader, modules));
    bool is_debug_build = symbol(reader, modules, "_Py_NegativeRefcount");
    if (!layout || is_debug_build)
        return ATTACH_UNSUPPORTED;
    reader->layout = *layout;
    enum attach_result result = check_object_header(reader, modules);
    if (result != ATTACH_OK)
        return result;
    if (py_is_since(reader, 13) && !adopt_published(reader))
        return ATTACH_UNSUPPORTED;
    result = check_runtime(reader);
    if (result != ATTACH_OK)
        return result;
    reader->pthread_tid = find_pthread_tid(reader);
    if (!reader->pthread_tid && !layout->thread.tid)
        return ATTACH_UNSUPPORTED;
    const char *path = reader->host->path(reader->host->context, modules);
    reader->module = mem_strdup(path ? basename(path) : "python");
    return ATTACH_OK;
}

/* The dynamic loader maps libpython before the C library. */
static bool is_being_loaded(const struct language_host *host)
{
    return host->path(host->context, "ld-linux*") && !host->path(host->context, "libc.so* libc-*");
}

enum attach_result py_attach(struct py_reader *reader)
{
    const struct language_host *host = reader->host;
    block_cache_reset(&reader->memory, &host->memory, MAX_READS);
    ARRAY_EACH (modules, candidates) {
        reader->runtime = symbol(reader, *modules, "_PyRuntime");
        if (reader->runtime)
            return attach_module(reader, *modules);
        if (symbol(reader, *modules, "Py_Initialize"))
            return ATTACH_UNSUPPORTED; /* older than 3.7 */
    }
    struct region region;
    if (host->section(host->context, NULL, ".PyRuntime", &region))
        return ATTACH_UNSUPPORTED; /* a static build without symbols */
    return is_being_loaded(host) ? ATTACH_NOT_YET : ATTACH_ABSENT;
}
