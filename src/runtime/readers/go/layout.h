/* The offsets of the runtime's fields. They change between versions, so they are taken from the
 * type descriptors that the binary keeps for its garbage collector and for reflection. */
#pragma once

#include "binary.h"

enum { GO_MAX_G_BYTES = 1024, GO_MAX_SMALL_STRUCT = 512 };

/* Each member is the offset of the field of that name. `extent` is where the last of them ends. */
struct go_layout {
    struct {
        size_t extent, stack, m, sched, syscallsp, syscallpc, atomicstatus, goid, waitreason,
            tracking_seq, startpc, waiting;
    } g;
    struct {
        size_t extent, sp, pc, g, lr; /* `lr` is read only on aarch64 */
    } gobuf;
    struct {
        size_t extent, g0, procid, curg, alllink, syscalltick;
    } m;
    struct {
        size_t extent, g, elem, c;
    } sudog;
    /* `extent` is 0 in a program that does not use the poller. `sequence` changes on reuse. */
    struct {
        size_t extent, fd, rg, wg, sequence;
    } poll_desc;
};

/* False if a field is absent or has an unexpected size. */
bool go_layout_read(const struct language_host *host, const struct go_binary *binary,
                    struct go_layout *layout);
