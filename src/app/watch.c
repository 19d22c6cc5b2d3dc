#include "threadtop/app/watch.h"

bool watch_step(struct watch *watch, bool last)
{
    struct source *source = watch->source;
    const struct sample *sample = source->ended ? NULL : source->next(source, last, watch->error);
    watch->failed |= source->failed;
    if (sample)
        model_feed(watch->model, sample);
    return sample;
}

unsigned watch_wait(struct watch *watch, nanos deadline)
{
    struct source *source = watch->source;
    if (!source->ended && source->due < deadline)
        deadline = source->due;
    unsigned happened = events_wait(watch->events, deadline, source->ended ? -1 : source->fd);
    /* The time until the next sample would count as time in which the command did nothing. */
    const struct command *command = watch->events->command;
    if (happened & HAPPENED_CHILD && command->pid && !command_has_ended(command))
        happened &= ~(unsigned)HAPPENED_CHILD;
    return happened;
}
