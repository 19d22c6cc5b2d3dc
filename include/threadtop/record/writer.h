/* Turns samples into the bytes of a recording. */
#pragma once

#include "threadtop/evidence/sample.h"
#include "threadtop/record/format.h"

struct writer;

/* A sample's bytes reach `emit` within `flush_interval` of sample time. */
struct writer *writer_new(void (*emit)(void *context, const void *data, size_t len), void *context,
                          nanos flush_interval, const struct recording_origin *origin);
/* False if a line is too long for the format; nothing more is written then. */
bool writer_add(struct writer *writer, const struct sample *sample);
/* Unless it is `complete`, the recording gets no end line, so a replay says that it stops short. */
void writer_close(struct writer *writer, bool complete);
