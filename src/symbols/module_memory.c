/* Keeps a set of modules within its memory limit, and records what could not be loaded. */
#include "threadtop/symbols/module.h"

static void add_missing_sources(struct module *module, unsigned missing_sources)
{
    module->missing_sources |= missing_sources;
    module->target->missing_sources |= missing_sources;
}

static uint64_t room_below(const struct modules *modules, uint64_t limit)
{
    return modules->memory < limit ? limit - modules->memory : 0;
}

bool module_reserve(struct module *module, uint64_t bytes, uint64_t limit)
{
    if (bytes > room_below(module->set, limit)) {
        add_missing_sources(module, MISSING_DEBUG_INFO);
        return false;
    }
    module->memory += bytes;
    module->set->memory += bytes;
    return true;
}

bool module_reserve_file(struct module *module, const struct elf_image *image,
                         const struct opened_file *file)
{
    uint64_t cost = elf_symbols_cost(image->elf, room_below(module->set, MAX_FILE_MEMORY));
    return module_reserve(module, file->copied + cost, MAX_FILE_MEMORY);
}

uint64_t module_copy_limit(const struct module *module)
{
    /* Once the limit for DWARF is reached, each further file may take half of what is left. */
    uint64_t for_dwarf = room_below(module->set, MAX_DWARF_MEMORY);
    uint64_t half = room_below(module->set, MAX_FILE_MEMORY) / 2;
    return for_dwarf > half ? for_dwarf : half;
}

void module_record_file_status(struct module *module, const struct opened_file *file)
{
    if (file->status == FILE_STALLED)
        add_missing_sources(module, MISSING_FILES);
    else if (file->status == FILE_NOT_COPIED || file->without_dwarf)
        add_missing_sources(module, MISSING_DEBUG_INFO);
}
