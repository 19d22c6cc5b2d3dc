#include "threadtop/runtime/rules/waiting_code.h"

#include "runtime_list.h"

#include <string.h>

enum waiting_code runtime_waiting_code(const struct frame *frame)
{
    if (!frame->function)
        return WAITING_CODE_NONE;
    const char *name = frame->function + strspn(frame->function, "_");
    if (name_is_listed(NAMES("sched_yield", "thrd_yield"), name))
        return WAITING_CODE_YIELD;
    if (name_is_listed(NAMES("poll", "ppoll", "select", "pselect", "epoll_wait", "epoll_pwait*"),
                       name))
        return WAITING_CODE_POLL;
    return WAITING_CODE_NONE;
}

bool runtime_is_openmp(const struct frame *frame)
{
    return name_is_listed(openmp_rules.modules, frame->module);
}
