/* How a user calls this program under sudo, which has a PATH of its own. */
#pragma once

#include "threadtop/base/mem.h"

/* One word for a shell, quoted if need be. */
const char *own_name_for_sudo(struct arena *arena);
