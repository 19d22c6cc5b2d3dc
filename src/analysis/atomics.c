#include "threadtop/analysis/atomics.h"

#include "threadtop/analysis/summary.h"
#include "threadtop/runtime/rules.h"

#include <string.h>

double code_sites_atomic_share(const struct summary *summary, struct code_site site)
{
    double atomic = 0, total = 0;
    if (!site.frame)
        return 0;
    ROW_EACH (row, summary) {
        STACK_TIME_EACH (time, row) {
            if (time->wait || !time->stack ||
                strcmp(code_sites_name(stack_leaf(time->stack)), site.name) != 0)
                continue;
            total += time->mean_threads;
            if (time->stack->frames[0]->instruction == INSTRUCTION_ATOMIC)
                atomic += time->mean_threads;
        }
    }
    return total > 0 ? atomic / total : 0;
}
