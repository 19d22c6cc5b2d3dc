/* The Redis and Valkey servers. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules redis_rules = {
    .name = "Redis",
    .frame_rules = FRAME_RULES(
        /* Commands run to their end, so only those that are meant to block, like BLPOP, are open. */
        {WAIT_IDLE_EPOLL, "@(redis|valkey)*!ae@(Main|ProcessEvents)", .from = WAIT_EPOLL},
        /* The main thread parks idle I/O threads by holding a mutex that they lock. */
        {WAIT_GATE, "*!*pthread_mutex_lock*", "@(redis|valkey)*!IOThreadMain", .overrides_layout = true}),
};
/* clang-format on */
