/* Feeds a perf map to its reader in two pieces, as if it had grown, and names what it lists. */
#include "symbols/perf_map.h"
#include "symbols/perf_map_name.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void append(struct perf_map *map, int fd, const uint8_t *data, size_t size)
{
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    perf_map_update(map);
}

static void try_name(char *name)
{
    struct frame frame = perf_map_name_to_frame(name);
    assert(frame.function && frame.module && frame.line >= 0);
    assert(!frame.file || *frame.file);
}

static void try_address(struct perf_map *map, uint64_t address)
{
    const struct perf_map_entry *entry = perf_map_find(map, address);
    if (!entry)
        return;
    assert(address - entry->start < entry->size);
    char name[PERF_MAP_NAME_SIZE];
    bool unchanged = perf_map_read_name(map, entry, name);
    assert(unchanged && *name && !strpbrk(name, "\r\n"));
    try_name(name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("map", 0);
    struct perf_map *map = perf_map_new(fd);
    append(map, fd, data, size / 2);
    append(map, fd, data + size / 2, size - size / 2);
    char *text = strndup((const char *)data, size);
    for (const char *line = text; line; line = strchr(line + 1, '\n')) {
        try_address(map, strtoull(line, NULL, 16));
        if (!*line)
            break;
    }
    try_name(text);
    free(text);
    perf_map_free(map);
    return 0;
}
