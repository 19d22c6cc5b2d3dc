/* Reads from an ELF file which of a distribution's packages it came in. */
#pragma once

#include "threadtop/symbols/module.h"

/* As struct frame's `package`; it belongs to the module's set. */
const char *module_package(struct module *module);
