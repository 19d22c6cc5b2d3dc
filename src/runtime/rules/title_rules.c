/* What the titles that servers give their processes say about locks. */
#include "runtime_list.h"
#include "threadtop/runtime/rules.h"

#include <fnmatch.h>

bool runtime_title_holds_lock(const struct wait_kind *kind, const char *title)
{
    if (!title)
        return false;
    ARRAY_EACH (runtime, all_runtime_rules) {
        const struct title_rule *rule = (*runtime)->title_rules;
        for (; rule && rule->kind != WAIT_NONE; rule++)
            if (rule->kind == kind->id && fnmatch(rule->title, title, FNM_EXTMATCH) == 0)
                return true;
    }
    return false;
}
