/* Writes samples as a recording. */
#pragma once

#include "threadtop/sample.h"

struct writer;

/* Takes over the descriptor. What is written reaches it within `flush_interval` of sample time. */
struct writer *writer_new(int fd, nanos flush_interval);
/* Each returns 0 or an errno. */
int writer_add(struct writer *writer, const struct sample *sample);
int writer_close(struct writer *writer);
