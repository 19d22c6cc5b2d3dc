/* Turns the name of an entry in a perf map into a frame. */
#pragma once

#include "threadtop/evidence/stack.h"

/* V8's "JS:*handle /srv/app.js:12:3" gives a function, a file and the line where the function
 * begins. What V8 adds of the program's data, such as the pattern of a regular expression, is left
 * out. Any other name is the function. `name` is cut up in place, and the frame points into it. */
struct frame perf_map_name_to_frame(char *name);
