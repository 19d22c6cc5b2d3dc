/* The host that gives a language's reader access to a live process. */
#pragma once

#include "language_ops.h"

struct live_host {
    struct language_host host;
    struct target *target; /* set it before each call of the reader */
    struct language_readers *readers;
};

/* `live` must not move afterwards. */
void live_host_init(struct live_host *live, struct language_readers *readers,
                    struct target *target);
