#include "threadtop/model/wait.h"

#include <stdio.h>

static struct wait *add(struct waits *waits, struct wait wait)
{
    wait.id = (uint32_t)waits->by_id.len;
    wait.key = hash_number(hash_number(0, wait.verdict->state), wait.verdict->idle);
    wait.key =
        hash_text(hash_text(hash_text(wait.key, wait.verdict->reason), wait.wchan), wait.syscall);
    struct wait *kept = NEW(struct wait);
    *kept = wait;
    VEC_PUSH(waits->by_id, kept);
    return kept;
}

void waits_init(struct waits *waits)
{
    static const struct verdict brief = {STATE_UNKNOWN, "too brief to sample", IDLE_UNKNOWN};
    static const struct verdict delay = {STATE_RUNNABLE, "CPU taken away", IDLE_NO};
    *waits = (struct waits){0};
    add(waits, (struct wait){.verdict = &brief});
    add(waits, (struct wait){.verdict = &delay});
}

void waits_free(struct waits *waits)
{
    VEC_EACH (wait, waits->by_id)
        free(*wait);
    VEC_FREE(waits->by_id);
    map_free(&waits->by_evidence);
    strings_free(&waits->strings);
}

const struct wait *waits_intern(struct waits *waits, const struct thread_sample *thread)
{
    const char *name = call_name(&thread->call);
    char numbered[32];
    if (!name && thread->call.status == CALL_INSIDE) {
        snprintf(numbered, sizeof numbered, "syscall_%d", thread->call.number);
        name = numbered;
    }
    struct clues clues = {thread->letter, thread->call.status == CALL_OUTSIDE ? FAULT_CALL : name,
                          thread->wchan};
    uint64_t evidence = hash_text(hash_text((uint8_t)clues.letter, clues.call), clues.wchan);
    struct wait *wait = map_get(&waits->by_evidence, evidence);
    if (wait)
        return wait;

    wait = add(waits, (struct wait){
                          .verdict = classify(&clues),
                          .wchan = strings_keep(&waits->strings, clues.wchan),
                          .syscall = strings_keep(&waits->strings, name),
                          .blank = clues.letter == 'S' && !clues.call && !clues.wchan,
                      });
    map_put(&waits->by_evidence, evidence, wait);
    return wait;
}
