/* The key x: the user's word on whether a wait is idle, as a rule for its function. */
#pragma once

#include "state.h"

/* Makes an idle wait held up and any other idle, or drops the rule that applies to it. A wait that
 * was unclear goes through both. `wait` is not valid afterwards. */
void overrule(struct ui *ui, const struct wait_row *wait);
