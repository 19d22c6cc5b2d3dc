#include "threadtop/evidence/wait_kind.h"

const struct wait_kind wait_kinds[WAIT_KINDS] = {
#define WAIT_KIND(id, label, state, idleness, cause, flags)                                        \
    [WAIT_##id] = {WAIT_##id, #id, label, STATE_##state, IDLENESS_##idleness, CAUSE_##cause, flags},
#include "threadtop/evidence/wait_kinds.def"
#undef WAIT_KIND
};
