/* The selection and zoom of the flame graph. */
#pragma once

#include <stdint.h>

/* All zeros is the whole graph. */
struct flame_state {
    uint64_t selected;
};
