/* A worker's view of a process: its memory, its mappings and its thread ids.
 * Reading memory or mappings takes the process's mmap_lock, and may block for ever. */
#pragma once

#include "threadtop/base/map.h"
#include "threadtop/evidence/sample.h"
#include "threadtop/os/file_helper.h"
#include "threadtop/os/memory.h"

struct module;

struct mapping {
    uint64_t start, end, offset, inode;
    dev_t device;
    uint64_t base;       /* where the file's first byte is, or would be */
    uint64_t static_end; /* `end`, or that of the anonymous memory right after it, as .bss is */
    bool executable;
    uint64_t shared_object; /* equal in all processes that map it MAP_SHARED; 0 if private */
    const char *path;       /* "" for anonymous code */

    struct module *module; /* set by symbols/module.c, and kept when the mappings are read again */
    bool module_tried;
};

struct target {
    pid_t pid;
    pid_t tid;      /* a live thread: the main one's files are empty once it has exited */
    uint64_t image; /* changes when the process execs */
    bool may_read;  /* its memory; the kernel would log a denied attempt */
    nanos used_at;
    struct memory memory;  /* reads /proc/PID/mem, unless a test replaces it */
    int memory_fd;         /* -1 until it is needed */
    unsigned queued_reads; /* reads since target_for() that blocked, as on mmap_lock */
    bool last_read_queued;

    VEC(struct mapping) mappings; /* of files, code and shared memory, in order */
    struct strings paths;
    nanos mapped_at;    /* when they were read; 0 if they must be read again */
    nanos mapping_cost; /* the CPU time that took */
    bool maybe_stale;   /* code was not found, and it was too soon to read the mappings again */
    struct map private_pages; /* a set: pages that a recheck has shown not to be shared */

    struct credentials credentials; /* read after the mappings, so never older than they are */
    bool has_credentials, in_our_root;
    unsigned missing_sources; /* enum missing_source, from the files of its modules */

    int nesting;          /* PID namespaces it is in, counting ours; 0 until target_nesting() */
    struct map outer_ids; /* from a thread's innermost id to its id in our namespace */

    void *user_data; /* for the owner of the target list; passed to free() with the target */
};

typedef VEC(struct target *) target_list;

/* Finds or opens a process. Only the most recently used few are kept open. */
struct target *target_for(target_list *targets, pid_t pid, pid_t tid, uint64_t image,
                          bool may_read);
void target_free_all(target_list *targets);

/* memory_read() of the target's memory. */
size_t target_read(struct target *target, uint64_t address, void *buffer, size_t size);

/* Whether all these pages are present. Reading an absent page of a file would wait for the file
 * system, and hold the process's mmap_lock meanwhile. */
bool target_is_resident(const struct target *target, uint64_t address, uint64_t size);

/* The last mapping that starts at or before `address`, or NULL. Mappings are valid until they
 * are read again. */
struct mapping *target_mapping_before(struct target *target, uint64_t address);
/* The executable mapping that holds `address`, or NULL. A miss reads the mappings again, in case
 * the code has just been loaded. */
struct mapping *target_code_at(struct target *target, uint64_t address);
/* The identity of a byte of shared memory; none if `address` is private. With `recheck`, the first
 * miss in each page reads the mappings again, in case the memory has just been mapped. */
struct resource_id target_shared_identity(struct target *target, uint64_t address, bool recheck);
/* Reads the mappings again if they are a few seconds old. */
void target_refresh(struct target *target);
/* The same with a shorter limit, for files of data, which come and go more often than code. */
void target_refresh_data(struct target *target);
/* How many of these bytes come before the next mapping of a file. */
size_t target_size_before_file(struct target *target, uint64_t address, size_t size);
/* Whether the address may be that of a variable with a symbol, or lies in a shared mapping. */
bool target_may_be_static(struct target *target, uint64_t address);

/* What a thread's syscall file says now; false if it cannot be read. */
bool target_call(const struct target *target, pid_t tid, struct call *call);

/* The thread's count of context switches; 0 if it cannot be read. */
uint64_t target_switches(const struct target *target, pid_t tid);
/* Reads a string that ends within `size` bytes, and touches no page beyond its end. */
bool target_read_string(struct target *target, uint64_t address, char *text, size_t size);

/* How many PID namespaces it is in, counting ours; 0 if it has exited. */
int target_nesting(struct target *target);
/* The id by which the target knows one of its descendants; 0 if that has exited. */
pid_t target_inner_id(struct target *target, pid_t pid);
/* Our id for the thread that the process itself knows as `id`; 0 if there is no such thread. */
pid_t target_thread(struct target *target, pid_t id);
