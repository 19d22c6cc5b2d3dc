/* Usage: stalling_fs SOURCE MOUNTPOINT FLAG [FUSE OPTION]... A read-only FUSE view of SOURCE that
 * answers no request while the file FLAG exists. */
#define FUSE_USE_VERSION 31

#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <stdio.h>
#include <unistd.h>

static int source;
static const char *flag;

/* Returns the path relative to the source. */
static const char *wait_while_stalled(const char *path)
{
    while (access(flag, F_OK) == 0)
        usleep(10000);
    return path[1] ? path + 1 : ".";
}

static int on_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
    return fstatat(source, wait_while_stalled(path), status, 0) ? -errno : 0;
}

static int on_open(const char *path, struct fuse_file_info *file)
{
    int fd = openat(source, wait_while_stalled(path), O_RDONLY);
    file->fh = (uint64_t)fd;
    file->keep_cache = 1;
    return fd < 0 ? -errno : 0;
}

static int on_read(const char *path, char *buffer, size_t size, off_t offset,
                   struct fuse_file_info *file)
{
    wait_while_stalled(path);
    return (int)pread((int)file->fh, buffer, size, offset);
}

static int on_flush(const char *path, struct fuse_file_info *file)
{
    wait_while_stalled(path);
    return 0;
}

static int on_release(const char *path, struct fuse_file_info *file)
{
    return close((int)file->fh);
}

int main(int argc, char **argv)
{
    const struct fuse_operations operations = {.getattr = on_getattr,
                                               .open = on_open,
                                               .read = on_read,
                                               .flush = on_flush,
                                               .release = on_release};
    if (argc < 4)
        return 2;
    source = open(argv[1], O_RDONLY);
    flag = argv[3];
    /* The flag stands for the program's name. */
    struct fuse_args args = FUSE_ARGS_INIT(argc - 3, argv + 3);
    struct fuse *fuse = fuse_new(&args, &operations, sizeof operations, NULL);
    if (!fuse || fuse_mount(fuse, argv[2]))
        return 1;
    puts("ready");
    fflush(stdout);
    return fuse_loop(fuse);
}
