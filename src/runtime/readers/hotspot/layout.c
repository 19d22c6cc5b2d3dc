#include "layout.h"

#include <string.h>

enum { MAX_NAMES = 3, MAX_FLAGS = 4096, MAX_FLAG_NAME = 32 };

static const struct layout_row {
    size_t member;
    int since, until;
    const char *names[MAX_NAMES];
} rows[] = {
#define VM(member, since, until, ...)                                                              \
    {offsetof(struct vm_layout, member), since, until, {__VA_ARGS__}},
#include "layout.def"
#undef VM
};

static bool fill(struct vm_layout *layout, const struct layout_row *row,
                 const struct vm_tables *tables)
{
    uint64_t *member = (uint64_t *)((char *)layout + row->member);
    ARRAY_EACH (name, row->names)
        if (*name && vm_tables_get(tables, *name, member))
            return true;
    return false;
}

/* The versions between these change encodings that the tables do not describe. */
static bool is_known_version(int version)
{
    return version == 11 || version == 17 || version == 21 || version == 25;
}

bool vm_layout_read(struct vm_layout *layout, const struct vm_tables *tables,
                    struct block_cache *cache)
{
    if (!fill(layout, &rows[0], tables))
        return false;
    layout->version = (int)block_cache_u32(cache, layout->version_at);
    if (!is_known_version(layout->version))
        return false;
    ARRAY_EACH (row, rows) {
        bool needed = row->since <= layout->version && layout->version <= row->until;
        if (needed && !fill(layout, row, tables))
            return false;
    }
    return true;
}

bool vm_flag_is_on(const struct vm_layout *layout, struct block_cache *cache, const char *name)
{
    uint64_t flag = block_cache_u64(cache, layout->flags_at);
    uint64_t count = block_cache_u64(cache, layout->flag_count_at);
    size_t size = strlen(name) + 1;
    for (uint64_t i = 0; i < count && i < MAX_FLAGS; i++, flag += layout->flag_size) {
        uint64_t text = block_cache_u64(cache, flag + layout->flag_name);
        char found[MAX_FLAG_NAME];
        if (!text || size > sizeof found || !block_cache_read(cache, text, found, size))
            break;
        if (memcmp(found, name, size) == 0)
            return block_cache_u8(cache, block_cache_u64(cache, flag + layout->flag_address));
    }
    return false;
}
