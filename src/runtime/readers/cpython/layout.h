/* Where CPython keeps the fields that are read, in bytes from the start of each structure. This
 * holds for 64-bit release builds with the GIL. tests/system/test_python_layouts.py checks each
 * field against an installation's own headers. */
#pragma once

#include <stdint.h>

enum { PY_OLDEST_MINOR = 8, PY_NEWEST_MINOR = 14, PY_WORD = sizeof(uint64_t) };

/* The fields that no version has moved. */
enum {
    PY_OBJECT_TYPE = 8,
    PY_OBJECT_SIZE = 16, /* of a tuple, a bytes object or an integer */
    PY_TYPE_NAME = 24,
    PY_TYPE_BASIC_SIZE = 32,
    PY_TYPE_FLAGS = 168,
    PY_TYPE_DICT_OFFSET = 288,
    PY_BYTES_DATA = 32,
    PY_LONG_DIGITS = 24,
    PY_STRING_LENGTH = 16,
    PY_STRING_STATE = 32,
    PY_DICT_KEYS = 32,
    PY_DICT_VALUES = 40,
    PY_METHOD_SELF = 24, /* of a bound method, in C or in Python */
    PY_THREAD_NEXT = 8,
    PY_THREAD_INTERPRETER = 16,
    PY_GIL_HOLDER = 8,
    PY_GIL_LOCKED = 16,
    PY_GIL_CONDITIONS = 32, /* two condition variables follow, each with its mutex */
};

/* A field that a version lacks is 0, unless its comment says when it exists. */
struct py_layout {
    int minor;
    struct {
        uint32_t initialized, interpreters, main_interpreter, main_thread;
        uint32_t gil;        /* the structure itself, to 3.11 */
        uint32_t collecting; /* in 3.8 */
    } runtime;
    struct {
        uint32_t next, threads, collecting;
        uint32_t gil; /* a pointer, from 3.12 */
    } interpreter;
    struct {
        uint32_t id, pthread, tid;
        uint32_t frame;  /* in the thread state; or, if there is a `cframe`, in that */
        uint32_t cframe; /* points into the C stack, in 3.11 and 3.12 */
    } thread;
    struct {
        uint32_t back, code, globals, locals;
        uint32_t position; /* a byte index to 3.9, an instruction index in 3.10, then a pointer */
        uint32_t is_entry, owner;
    } frame;
    struct {
        uint32_t file, name, first_line, line_table, names, stack_size, version;
        uint32_t local_count; /* without cells, to 3.10 */
        uint32_t bytecode, first_traceable;
    } code;
    struct {
        uint32_t ascii_text, other_text; /* of a compact string */
        uint32_t tuple_items, type_cached_keys, dict_values_items;
    } object;
    /* From 3.13 _PyRuntime starts with a table of offsets, _Py_DebugOffsets. These are places in
     * that table. */
    struct {
        uint32_t next, threads, gil, gc, collecting;             /* they fill in `interpreter` */
        uint32_t interpreters, frame, pthread, locals, bytecode; /* they must be as above */
    } published;
};

/* NULL for a version that is not known. */
const struct py_layout *py_layout_of(int minor);
