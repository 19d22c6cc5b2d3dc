/* Finds the interpreter in a process, and its version and layout. */
#pragma once

#include "reader.h"

/* Fills in a reader that has only its host. */
enum attach_result py_attach(struct py_reader *reader);
