/* Names a lock by the global variable or the attribute that holds it. */
#pragma once

#include "chain.h"

/* "accounts_lock" or "Cache.lock"; failing that, `type` and part of the address: "RLock@5f3a".
 * `chain` is a waiter's. */
void py_name_lock(struct py_reader *reader, const struct py_chain *chain, uint64_t lock,
                  const char *type, char name[NAME_SIZE]);
