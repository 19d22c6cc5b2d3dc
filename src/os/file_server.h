/* The helper process of file_helper.h, and its messages. It is forked from a threaded process and
 * does not exec, so its code allocates nothing and takes no lock. */
#pragma once

#include "threadtop/os/file_helper.h"

#include <sys/socket.h>

struct server_request {
    struct file_request file;
    dev_t stalled[MAX_STALLED_HELPERS]; /* file systems to avoid; 0 in unused entries */
};

/* A message of only this reports progress. */
struct server_progress {
    dev_t device; /* the file system that the helper is about to use, or 0 */
};

/* The answer is a struct opened_file, with its descriptor in this control message. */
union descriptor_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

struct server_start {
    int socket;
    pid_t parent;
};

/* Takes a struct server_start. Closes all other descriptors, answers requests until the socket
 * closes or the parent ends, and returns the exit status. */
int file_server_run(void *argument);

/* Copies what the request wants of `fd` to a memfd, calling `progress` after each piece.
 * Takes the size from `file`, and fills in the outcome. */
void file_copy(int fd, const struct file_request *request, void (*progress)(void *context),
               void *context, struct opened_file *file);
