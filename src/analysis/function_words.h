/* Reads the words of a function's name, such as "connection", "pool" and "acquire" in
 * ConnectionPool::acquire. */
#pragma once

#include "threadtop/analysis/call_site.h"

struct function_words {
    enum name_hint hint;
    bool names_queue;
    bool
        wrapper; /* it has only words such as "mutex" and "wait", which say nothing of the caller */
};

struct function_words function_words_read(const char *function);
