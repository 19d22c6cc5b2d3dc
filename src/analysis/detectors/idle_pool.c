/* Threads that wait for a lock, but probably as an idle pool that shares one channel. */
#include "../detection.h"

void detect_idle_pool(struct detection *detection)
{
    VEC_EACH (entry, detection->summary->locks) {
        const struct lock_row *lock = *entry;
        if (lock->cause != CAUSE_SHARED_RECEIVER ||
            !detection_holds(detection, FINDING_FUTEX_WAIT, lock->key, lock->waiters, MIN_HELD_UP))
            continue;
        struct candidate *candidate =
            detection_add(detection, FINDING_FUTEX_WAIT, FORM_IDLE_POOL, lock->key, lock->waiters);
        finding_set_lock(&candidate->finding, lock);
    }
}
