#include "threadtop/evidence/demand.h"

const char *const demand_kind_names[DEMAND_KINDS] = {
    [DEMAND_LISTENING] = "listening",     [DEMAND_UNACCEPTED] = "unaccepted",
    [DEMAND_UNREAD] = "unread",           [DEMAND_UNANSWERED] = "unanswered",
    [DEMAND_OUTSTANDING] = "outstanding", [DEMAND_QUIET] = "quiet",
    [DEMAND_OVER_LIMIT] = "over_limit",   [DEMAND_IN_USE] = "in_use",
};
