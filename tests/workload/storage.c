/* Threads that wait if their storage is slow or stalls. Files go in the working directory, and
 * those that only read take the file "data" there. */
#include "workload.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK = 1 << 16, LOG_SIZE = 256 << 20, HEAP_SIZE = 48 << 20, FILES = 200 };

static int data_fd;
static char *data;
static size_t data_size;

static void open_data(int count)
{
    data_fd = (int)must(open("data", O_RDONLY), "data");
}

static void read_uncached(int index)
{
    for (char byte;; nap(0.01)) {
        posix_fadvise(data_fd, 0, 0, POSIX_FADV_DONTNEED);
        must(pread(data_fd, &byte, 1, 0), "read");
    }
}

static void map_data(int count)
{
    open_data(count);
    data_size = (size_t)must(lseek(data_fd, 0, SEEK_END), "lseek");
    data = mmap(NULL, data_size, PROT_READ, MAP_SHARED, data_fd, 0);
    must(data == MAP_FAILED ? -1 : 0, "mmap");
}

static void read_mapped(int index)
{
    for (;; nap(0.01)) {
        madvise(data, data_size, MADV_DONTNEED);
        posix_fadvise(data_fd, 0, 0, POSIX_FADV_DONTNEED);
        (void)((volatile char *)data)[data_size - 1];
    }
}

/* Each name is new, so no cache knows it. */
static void look_for_files(int index)
{
    for (unsigned count = 0;; count++, nap(0.01)) {
        char name[32];
        snprintf(name, sizeof name, "absent-%d-%u", index, count);
        stat(name, &(struct stat){0});
    }
}

static void write_log(int index)
{
    static const char block[BLOCK];
    char name[32];
    snprintf(name, sizeof name, "log-%d", index);
    int fd = (int)must(open(name, O_WRONLY | O_CREAT, 0600), name);
    for (off_t at = 0;; at = (at + BLOCK) % LOG_SIZE)
        must(pwrite(fd, block, sizeof block, at), "write");
}

/* Each has a directory of its own, so they share only the journal. */
static void make_directories(int index)
{
    char name[32];
    snprintf(name, sizeof name, "tree-%d", index);
    must(mkdir(name, 0700), name);
    for (unsigned count = 0;; count++) {
        snprintf(name, sizeof name, "tree-%d/%u", index, count % FILES);
        if (mkdir(name, 0700))
            must(rmdir(name), name);
    }
}

static char *heap;

static void fill_heap(int count)
{
    heap = malloc(HEAP_SIZE);
    must(heap ? 0 : -1, "malloc");
    memset(heap, 1, HEAP_SIZE);
}

static void read_heap(int index)
{
    for (unsigned seed = (unsigned)index;;)
        (void)((volatile char *)heap)[rand_r(&seed) % HEAP_SIZE];
}

const struct part storage_parts[] = {
    {"uncached", 1, open_data, read_uncached, "reads ./data past the page cache"},
    {"mapped", 1, map_data, read_mapped, "the same, through a mapping"},
    {"lookup", 1, NULL, look_for_files, "looks for files that do not exist"},
    {"log", 2, NULL, write_log, "write 256 MB each, over and over, with no fsync"},
    {"mkdir", 2, NULL, make_directories, "make and remove directories"},
    {"roam", 2, fill_heap, read_heap, "read 48 MB of heap at random"},
    {0},
};
