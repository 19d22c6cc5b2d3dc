/* Recognises the C library's private structures around a futex, by fields that chance is unlikely
 * to imitate. It needs no symbols. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A process's memory. `read` returns how many bytes it could read from the start. */
struct memory_reader {
    size_t (*read)(void *context, uint64_t address, void *buffer, size_t size);
    void *context;
    size_t pointer_size; /* 4 or 8 */
};

/* Whether `address` is the tid field of a glibc thread descriptor. Before 2.43, pthread_join waits
 * on that field. */
bool glibc_is_tid_field(const struct memory_reader *memory, uint64_t address);
/* Whether `address` lies in a glibc thread descriptor, past the tid field. From 2.43, pthread_join
 * waits there. `tid` is set to that field, which is not positive once the thread has been joined.
 */
bool glibc_find_tid_before(const struct memory_reader *memory, uint64_t address, pid_t *tid);
/* Whether `address` is the tid field of a musl thread descriptor. */
bool musl_is_tid_field(const struct memory_reader *memory, uint64_t address);
/* Whether a glibc malloc arena, whose first field is its lock, begins at `address`. */
bool glibc_is_arena(const struct memory_reader *memory, uint64_t address);
