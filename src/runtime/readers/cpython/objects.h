/* Python's basic objects. Any address may be passed: what is not such an object is refused. */
#pragma once

#include "reader.h"

enum py_type {
    PY_OTHER,
    PY_CODE,
    PY_STRING,
    PY_BYTES,
    PY_INTEGER,
    PY_TUPLE,
    PY_DICT,
    PY_METHOD, /* bound to an object */
    PY_LOCK,
    PY_RLOCK,
    PY_SIMPLE_QUEUE,
    PY_SEMLOCK, /* multiprocessing's */
    PY_BUFFERED_FILE,
};

enum py_type py_type_of(struct py_reader *reader, uint64_t object);
/* Without its module. On failure `name` is "". */
bool py_type_name(struct py_reader *reader, uint64_t object, char *name, size_t size);

/* As UTF-8, cut at a whole character if it does not fit. On failure `text` is "". */
bool py_string(struct py_reader *reader, uint64_t object, char *text, size_t size);
/* 0 unless it is a positive integer of at most 64 bits. */
uint64_t py_unsigned(struct py_reader *reader, uint64_t object);

/* 0 for another object, and for an implausible length. */
size_t py_tuple_length(struct py_reader *reader, uint64_t tuple);
uint64_t py_tuple_item(struct py_reader *reader, uint64_t tuple, size_t index);
