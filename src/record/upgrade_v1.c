/* Version 1 has no identities of files and pipes, and keeps some facts in sentences:
 *
 *   a lock outside any symbol   heap
 *   a pipe                      NAME (pid N)              or   this process
 *   a file lock                 PATH, held by NAME (pid N)
 *                               PATH, taken by NAME (pid N) and inherited
 *   an accepted connection      ADDRESS on port N
 *
 * A name that has none of these forms is kept as it is. */
#include "upgrade_v1.h"

#include <limits.h>
#include <string.h>

/* NULL if `part` is not in `text`. */
static char *find_last(char *text, const char *part)
{
    char *last = NULL;
    for (char *at = text; (at = strstr(at, part)); at++)
        last = at;
    return last;
}

/* Cuts BEFORE, a number and AFTER off the end of `text`. Returns the number, or 0 if they are not
 * there. */
static int cut_number(char *text, const char *before, const char *after, long max)
{
    char *start = find_last(text, before), *end = NULL;
    long number = start ? strtol(start + strlen(before), &end, 10) : 0;
    if (number <= 0 || number > max || strcmp(end, after) != 0)
        return 0;
    *start = '\0';
    return (int)number;
}

static void upgrade_pipe(struct resource *resource, char *text)
{
    pid_t peer = (pid_t)(resource->peer.task.id & INT_MAX);
    /* Whether the peer reads or writes was not recorded. */
    resource->peer = (struct related_task){.task = task_of_process(peer), .certain = true};
    if (resource->kind == RESOURCE_OWN_PIPE) {
        resource->name = NULL;
    } else if (text && peer && cut_number(text, " (pid ", ")", INT_MAX)) {
        resource->peer.name = text;
        resource->name = NULL;
    }
}

static void upgrade_file_lock(struct resource *resource, char *text)
{
    pid_t living = cut_number(text, " (pid ", ")", INT_MAX);
    pid_t gone = living ? 0 : cut_number(text, " (pid ", ") and inherited", INT_MAX);
    const char *joint = gone ? ", taken by " : ", held by ";
    char *holder = living || gone ? find_last(text, joint) : NULL;
    if (!holder)
        return;
    *holder = '\0';
    resource->name = text;
    resource->peer = (struct related_task){.task = task_of_process(gone ? gone : living),
                                           .role = ROLE_HOLDS,
                                           .certain = true,
                                           .gone = gone != 0,
                                           .name = holder + strlen(joint)};
}

void upgrade_v1_resource(struct resource *resource, pid_t pid, struct arena *arena)
{
    char *text = arena_strdup(arena, resource->name);
    if (resource->kind == RESOURCE_JOIN) {
        pid_t joined = (pid_t)(resource->peer.task.id & INT_MAX);
        resource->peer = (struct related_task){
            .task = task_of_thread(pid, joined), .role = ROLE_EXITS, .certain = true};
    } else if (resource_kind_is(resource->kind, RESOURCE_IS_PIPE)) {
        upgrade_pipe(resource, text);
    } else if (text && resource->kind == RESOURCE_ACCEPTED) {
        resource->port = cut_number(text, " on port ", "", UINT16_MAX);
        resource->name = text;
    } else if (text && resource_kind_is(resource->kind, RESOURCE_DESCRIPTOR)) {
        upgrade_file_lock(resource, text);
    } else if (text && strcmp(text, "heap") == 0) {
        resource->on_heap = true;
        resource->name = NULL;
    }
}

void upgrade_v1_relation(struct relation *relation)
{
    pid_t owner = (pid_t)(relation->related.task.id & INT_MAX);
    relation->resource.scope = SCOPE_PRIVATE_MEMORY;
    relation->related.task = task_of_thread(0, owner);
    relation->related.role = ROLE_HOLDS;
    relation->related.certain = true;
}
