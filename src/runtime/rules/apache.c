/* The Apache HTTP server, and the Apache Portable Runtime. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules apache_rules = {
    .name = "Apache",
    .frame_rules = FRAME_RULES(
        {WAIT_IDLE_CONDVAR, "*!@(ap_queue_pop_something|apr_queue_pop)", .resource = RESOURCE_CONDVAR, .direct = true},
        {WAIT_FULL_QUEUE, "*!apr_queue_push", .resource = RESOURCE_CONDVAR, .direct = true},
        /* The listener has no free worker; a module has no free connection to its backend. */
        {WAIT_EMPTY_POOL, "*!@(ap_queue_info_wait_for_idler|apr_reslist_acquire*)",
         .resource = RESOURCE_CONDVAR, .direct = true}),
    .modules = NAMES("libapr-1*", "libaprutil-1*"),
    .functions = NAMES("apr_*"),
};
/* clang-format on */
