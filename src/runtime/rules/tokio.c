/* The tokio crate. Tasks that await are on no stack. The worker in epoll may wait for replies as
 * well as for work, and block_on may wait for the program's end, so no rule decides on those. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules tokio_rules = {
    .name = "tokio",
    .frame_rules = FRAME_RULES(
        {WAIT_IDLE_CONDVAR, "*!?(<)tokio::runtime::*@(worker::Context|park::Parker)?(>)::park*", .direct = true},
        {WAIT_IDLE_CONDVAR, "*!?(<)tokio::runtime::blocking::pool::Inner?(>)::run", .callee = "*!*Condvar?(>)::wait*"},
        {WAIT_FULL_QUEUE, "*!?(<)tokio::sync::mpsc::*::blocking_send", .direct = true},
        {WAIT_IDLE_CONDVAR, "*!?(<)tokio::sync::mpsc::*::blocking_recv", .direct = true},
        {WAIT_FUTURE, "*!?(<)tokio::sync::oneshot::*::blocking_recv", .direct = true}),
    .functions = NAMES("tokio::*", "<tokio::*", "mio::*", "<mio::*"),
};
/* clang-format on */
