#include "threadtop/analysis/finding.h"

const struct finding_kind_info finding_kinds[FINDING_KINDS] = {
#define FINDING_KIND(id, name, severity, order) [FINDING_##id] = {name, SEVERITY_##severity, order},
#include "threadtop/analysis/finding_kinds.def"
#undef FINDING_KIND
};
