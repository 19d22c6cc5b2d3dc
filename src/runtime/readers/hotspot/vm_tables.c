#include "vm_tables.h"

#include <stdio.h>

enum { MAX_ENTRIES = 8192, MAX_NAME = 160 };

struct table_reader {
    struct vm_tables *tables;
    const struct language_host *host;
    struct block_cache *cache;
};

/* The value of the variable "gHotSpotVM<table><suffix>". */
static uint64_t exported(const struct table_reader *reader, const char *table, const char *suffix)
{
    char name[MAX_NAME];
    snprintf(name, sizeof name, "gHotSpotVM%s%s", table, suffix);
    uint64_t address = reader->host->symbol(reader->host->context, JVM_MODULES, name);
    return block_cache_u64(reader->cache, address);
}

/* Reads the string that `address` points to. Returns false for NULL, which ends a table. */
static bool read_name(const struct table_reader *reader, uint64_t address, char name[MAX_NAME])
{
    uint64_t text = block_cache_u64(reader->cache, address);
    if (!text || reader->cache->failed)
        return false;
    /* A name that is too long is left empty: it is none of those that are needed. */
    block_cache_string(reader->cache, text, name, MAX_NAME);
    reader->cache->failed = false;
    return true;
}

static void put(struct vm_tables *tables, const char *name, uint64_t value)
{
    uint64_t *kept = ARENA_NEW(&tables->arena, uint64_t);
    *kept = value;
    map_put(&tables->values, hash_text(0, name), kept);
}

static void read_fields(const struct table_reader *reader)
{
    uint64_t entry = exported(reader, "Struct", "s");
    uint64_t stride = exported(reader, "Struct", "EntryArrayStride");
    uint64_t type_at = exported(reader, "Struct", "EntryTypeNameOffset");
    uint64_t field_at = exported(reader, "Struct", "EntryFieldNameOffset");
    uint64_t static_at = exported(reader, "Struct", "EntryIsStaticOffset");
    uint64_t offset_at = exported(reader, "Struct", "EntryOffsetOffset");
    uint64_t address_at = exported(reader, "Struct", "EntryAddressOffset");
    for (int i = 0; stride && i < MAX_ENTRIES; i++, entry += stride) {
        char type[MAX_NAME], field[MAX_NAME], name[2 * MAX_NAME + 2];
        if (!read_name(reader, entry + type_at, type) ||
            !read_name(reader, entry + field_at, field))
            return;
        bool is_static = block_cache_u32(reader->cache, entry + static_at);
        snprintf(name, sizeof name, "%s::%s", type, field);
        put(reader->tables, name,
            block_cache_u64(reader->cache, entry + (is_static ? address_at : offset_at)));
    }
}

static void read_sizes(const struct table_reader *reader)
{
    uint64_t entry = exported(reader, "Type", "s");
    uint64_t stride = exported(reader, "Type", "EntryArrayStride");
    uint64_t type_at = exported(reader, "Type", "EntryTypeNameOffset");
    uint64_t size_at = exported(reader, "Type", "EntrySizeOffset");
    for (int i = 0; stride && i < MAX_ENTRIES; i++, entry += stride) {
        char type[MAX_NAME], name[MAX_NAME + sizeof "sizeof "];
        if (!read_name(reader, entry + type_at, type))
            return;
        snprintf(name, sizeof name, "sizeof %s", type);
        put(reader->tables, name, block_cache_u64(reader->cache, entry + size_at));
    }
}

static void read_constants(const struct table_reader *reader, const char *table, size_t size)
{
    uint64_t entry = exported(reader, table, "s");
    uint64_t stride = exported(reader, table, "EntryArrayStride");
    uint64_t name_at = exported(reader, table, "EntryNameOffset");
    uint64_t value_at = exported(reader, table, "EntryValueOffset");
    for (int i = 0; stride && i < MAX_ENTRIES; i++, entry += stride) {
        char name[MAX_NAME];
        if (!read_name(reader, entry + name_at, name))
            return;
        uint64_t value = 0;
        block_cache_read(reader->cache, entry + value_at, &value, size);
        put(reader->tables, name, value);
    }
}

enum attach_result vm_tables_read(struct vm_tables *tables, const struct language_host *host,
                                  struct block_cache *cache)
{
    if (!host->symbol(host->context, JVM_MODULES, "gHotSpotVMStructs"))
        return ATTACH_UNSUPPORTED;
    struct table_reader reader = {.tables = tables, .host = host, .cache = cache};
    read_fields(&reader);
    if (!tables->values.len)
        return ATTACH_NOT_YET;
    read_sizes(&reader);
    read_constants(&reader, "IntConstant", sizeof(uint32_t));
    read_constants(&reader, "LongConstant", sizeof(uint64_t));
    return cache->failed ? ATTACH_UNSUPPORTED : ATTACH_OK;
}

bool vm_tables_get(const struct vm_tables *tables, const char *name, uint64_t *value)
{
    const uint64_t *kept = map_get(&tables->values, hash_text(0, name));
    if (kept)
        *value = *kept;
    return kept;
}

void vm_tables_free(struct vm_tables *tables)
{
    map_free(&tables->values);
    arena_free(&tables->arena);
}
