/* Opens files in a helper process, so that threadtop never touches a mount that can stall.
 *
 * A thread that waits for a FUSE or network file system may be unkillable, and then its process can
 * neither exit nor close its output. That goes for open, fstat, close and page faults alike. So the
 * helper hands over the descriptor only of a file on a local file system, and a copy in memory of
 * any other. Each calling thread has a helper of its own, started at its first request. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { MAX_GROUPS = 1024, MAX_STALLED_HELPERS = 8 };

/* What the kernel checks when a process opens a file. The ids are those of our user namespace. */
struct credentials {
    uid_t uid;
    gid_t gid;
    uint64_t capabilities;
    size_t group_count;
    gid_t groups[MAX_GROUPS];
};

/* How much is copied of a file that is not on a local file system. */
enum file_copy {
    COPY_NOTHING,
    COPY_SECTION_NAMES, /* of an ELF file: its header, section headers and their names */
    COPY_ALL,           /* an ELF file that is over the limit is copied without its DWARF */
};

struct file_request {
    char start[64];      /* a trusted path, which is followed with our own rights */
    char path[PATH_MAX]; /* resolved with `start` as the root; "" for `start` itself */
    bool restricted;     /* `path` is resolved, and the file is opened, with `credentials` */
    struct credentials credentials;
    uint64_t inode; /* that the file must have, or 0 */
    dev_t device;   /* that it is expected on, or 0 */
    enum file_copy copy;
    uint64_t copy_limit; /* bytes */
};

enum file_status {
    FILE_UNAVAILABLE, /* missing, empty, not regular or not permitted; or there is no helper */
    FILE_OPENED,
    FILE_NOT_COPIED, /* it could be opened, but no copy was wanted or it is over the limit */
    FILE_STALLED,
};

struct opened_file {
    enum file_status status;
    int fd;              /* -1 unless FILE_OPENED; the caller closes it */
    uint64_t identity;   /* a hash of the device, inode, size and time of modification */
    uint64_t size;       /* of the original */
    uint64_t copied;     /* the bytes of memory that `fd` holds */
    bool without_dwarf;  /* the copy had to leave it out */
    char path[PATH_MAX]; /* the request's, with symbolic links resolved */
};

/* Opens a regular file for reading. If the helper makes no progress for half a second it is
 * abandoned, and until it returns, requests that lead to the same file system are FILE_STALLED at
 * once. */
void file_helper_open(const struct file_request *request, struct opened_file *file);
/* Ends and reaps the calling thread's helper. */
void file_helper_stop(void);
/* How many stalled helpers have returned. When this changes, FILE_STALLED is worth another try. */
unsigned file_helper_recoveries(void);
