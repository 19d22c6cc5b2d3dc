#include "perf_map.h"

#include "threadtop/base/mem.h"

#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = 64 << 10, /* of a read; a longer line is skipped */
    MAX_NUMBERS_SIZE = 64, /* of what comes before the name in a line */
    MAX_HEX_DIGITS = 16,
};

struct node {
    struct perf_map_entry entry;
    uint64_t offset; /* of its line */
    TAILQ_ENTRY(node) by_age;
};

struct perf_map {
    int fd;
    uint64_t offset;    /* of the next byte to read */
    uint64_t file_size; /* at the last update */
    bool in_line;       /* `offset` is within a line that is being skipped */
    bool deleted, rewritten;

    void *tree; /* for tsearch(3); its entries do not overlap */
    TAILQ_HEAD(, node) by_age;
    size_t count;
    uint64_t last_id;
};

struct perf_map *perf_map_new(int fd)
{
    struct perf_map *map = NEW(struct perf_map);
    map->fd = fd;
    TAILQ_INIT(&map->by_age);
    return map;
}

/* Forgets all entries, and goes on with the first line that starts at or after `offset`. */
static void restart_at(struct perf_map *map, uint64_t offset)
{
    tdestroy(map->tree, free);
    map->tree = NULL;
    TAILQ_INIT(&map->by_age);
    map->count = 0;
    map->rewritten = false;
    map->in_line = offset > 0;
    map->offset = offset > 0 ? offset - 1 : 0;
}

void perf_map_free(struct perf_map *map)
{
    if (!map)
        return;
    tdestroy(map->tree, free);
    close(map->fd);
    free(map);
}

/* Entries that overlap compare as equal. */
static int compare_ranges(const void *left, const void *right)
{
    const struct perf_map_entry *a = left, *b = right;
    if (a->start + a->size <= b->start)
        return -1;
    return a->start >= b->start + b->size;
}

static struct node *find_overlap(const struct perf_map *map, const struct perf_map_entry *entry)
{
    struct node *const *found = tfind(entry, &map->tree, compare_ranges);
    return found ? *found : NULL;
}

static void remove_node(struct perf_map *map, struct node *node)
{
    tdelete(node, &map->tree, compare_ranges);
    TAILQ_REMOVE(&map->by_age, node, by_age);
    map->count--;
    free(node);
}

static void add_entry(struct perf_map *map, struct perf_map_entry entry, uint64_t offset)
{
    for (struct node *old; (old = find_overlap(map, &entry));)
        remove_node(map, old);
    map->last_id++;
    entry.id = map->last_id;
    struct node *node = NEW(struct node);
    *node = (struct node){.entry = entry, .offset = offset};
    if (!tsearch(node, &map->tree, compare_ranges))
        abort();
    TAILQ_INSERT_TAIL(&map->by_age, node, by_age);
    map->count++;
    if (map->count > PERF_MAP_MAX_ENTRIES)
        remove_node(map, TAILQ_FIRST(&map->by_age));
}

/* Parses a number and the blanks after it. Returns what follows, or NULL. */
static const char *parse_hex(const char *text, uint64_t *value)
{
    if (text[0] == '0' && tolower((unsigned char)text[1]) == 'x')
        text += strlen("0x");
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    size_t blanks = strspn(text + digits, " \t");
    if (!digits || digits > MAX_HEX_DIGITS || !blanks)
        return NULL;
    *value = strtoull(text, NULL, 16);
    return text + digits + blanks;
}

/* Returns the line's name, or NULL if the line is not an entry. It cuts off the line's ending. */
static const char *parse_line(char *line, struct perf_map_entry *entry)
{
    line[strcspn(line, "\r\n")] = '\0';
    const char *size = parse_hex(line, &entry->start);
    const char *name = size ? parse_hex(size, &entry->size) : NULL;
    if (!name || !*name || name - line > MAX_NUMBERS_SIZE)
        return NULL;
    return entry->size && entry->size <= UINT64_MAX - entry->start ? name : NULL;
}

/* Adds the whole lines of a chunk that was read at the map's offset, and moves past them. */
static void add_lines(struct perf_map *map, char *chunk, size_t size)
{
    char *line = chunk;
    for (char *end; (end = memchr(line, '\n', size - (size_t)(line - chunk))); line = end + 1) {
        struct perf_map_entry entry;
        if (!map->in_line && parse_line(line, &entry))
            add_entry(map, entry, map->offset + (uint64_t)(line - chunk));
        map->in_line = false;
    }
    bool too_long = line == chunk && size == CHUNK_SIZE;
    map->in_line |= too_long;
    map->offset += too_long ? size : (uint64_t)(line - chunk);
}

static void read_to(struct perf_map *map, uint64_t file_size)
{
    char *chunk = mem_zeroed(CHUNK_SIZE + 1, 1);
    while (map->offset < file_size) {
        ssize_t len = pread(map->fd, chunk, CHUNK_SIZE, (off_t)map->offset);
        if (len <= 0)
            break;
        chunk[len] = '\0';
        add_lines(map, chunk, (size_t)len);
        if (len < CHUNK_SIZE)
            break;
    }
    free(chunk);
}

void perf_map_update(struct perf_map *map)
{
    struct stat status;
    if (fstat(map->fd, &status))
        return;
    uint64_t size = (uint64_t)status.st_size;
    map->deleted = status.st_nlink == 0;
    if (map->rewritten || size < map->file_size || size < map->offset)
        restart_at(map, 0);
    else if (size == map->file_size)
        return;
    map->file_size = size;
    /* A line that is skipped may replace any earlier entry, so none of those can be kept. */
    if (size - map->offset > PERF_MAP_MAX_READ)
        restart_at(map, size - PERF_MAP_MAX_READ);
    read_to(map, size);
}

size_t perf_map_entry_count(const struct perf_map *map)
{
    return map->count;
}

bool perf_map_is_deleted(const struct perf_map *map)
{
    return map->deleted;
}

const struct perf_map_entry *perf_map_find(const struct perf_map *map, uint64_t address)
{
    if (address == UINT64_MAX)
        return NULL;
    struct node *node = find_overlap(map, &(struct perf_map_entry){.start = address, .size = 1});
    return node ? &node->entry : NULL;
}

bool perf_map_read_name(struct perf_map *map, const struct perf_map_entry *entry,
                        char name[PERF_MAP_NAME_SIZE])
{
    const struct node *node = (const struct node *)entry;
    char line[MAX_NUMBERS_SIZE + PERF_MAP_NAME_SIZE + 1] = "";
    struct perf_map_entry now;
    ssize_t len = pread(map->fd, line, sizeof line - 1, (off_t)node->offset);
    const char *found = len > 0 ? parse_line(line, &now) : NULL;
    if (!found || now.start != entry->start || now.size != entry->size) {
        map->rewritten = true;
        return false;
    }
    snprintf(name, PERF_MAP_NAME_SIZE, "%s", found);
    return true;
}
