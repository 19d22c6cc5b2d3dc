/* Finds and opens the files behind a process's mappings. */
#include "threadtop/symbols/module.h"

#include "loaded_copy.h"
#include "threadtop/os/target_files.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DELETED " (deleted)"

enum { MAX_MODULES = 1024 };

static __thread long guarded_page_size;

/* Reading a mapped file past its end, after it was truncated, raises SIGBUS. Map zeros there. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    char *address = info->si_addr;
    if (!guarded_page_size ||
        mmap(address - (uintptr_t)address % guarded_page_size, guarded_page_size,
             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        abort();
}

void modules_guard_thread(void)
{
    guarded_page_size = sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}

/* libdwfl asks for this when the file itself has no symbol table. */
static int find_debuginfo_callback(Dwfl_Module *handle, void **userdata, const char *name,
                                   Dwarf_Addr base, const char *file, const char *link,
                                   GElf_Word crc, char **found)
{
    return module_take_debug_file(*userdata);
}

/* Takes over the file's descriptor. False if the file is not a usable ELF file. */
static bool load(struct module *module, const struct opened_file *file)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debuginfo_callback};
    module_record_file_status(module, file);
    if (file->status != FILE_OPENED)
        return false;
    GElf_Ehdr header;
    if (elf_image_open(&module->image, file->fd) && gelf_getehdr(module->image.elf, &header) &&
        (header.e_type == ET_EXEC || header.e_type == ET_DYN) &&
        module_reserve_file(module, &module->image, file)) {
        module->session = module->session ? module->session : dwfl_begin(&callbacks);
        module->handle =
            dwfl_report_elf(module->session, module->name, module->path, file->fd, 0, true);
        dwfl_report_end(module->session, NULL, NULL);
    }
    if (!module->handle) {
        elf_image_close(&module->image);
        close(file->fd);
        return false;
    }
    void **userdata = NULL;
    dwfl_module_info(module->handle, &userdata, &module->low, &module->high, NULL, NULL, NULL,
                     NULL);
    *userdata = module;
    return true;
}

/* The module has no handle if it can be loaded neither from the file nor from memory. */
static struct module *new_module(struct modules *modules, struct target *target,
                                 const struct mapping *mapping, struct opened_file *file)
{
    struct module *module = NEW(struct module);
    *module = (struct module){.set = modules,
                              .target = target,
                              .path = mem_strdup(target_own_path(target, mapping->path)),
                              .debug_fd = -1};
    size_t len = strlen(module->path);
    if (len > strlen(DELETED) && strcmp(module->path + len - strlen(DELETED), DELETED) == 0)
        module->path[len - strlen(DELETED)] = '\0';
    module->name = strings_keep(&modules->names, basename(module->path));

    if (file->status == FILE_NOT_COPIED)
        target_open_mapped(target, mapping, COPY_ALL, module_copy_limit(module), file);
    if (!load(module, file)) {
        loaded_copy(target, mapping, file->status == FILE_STALLED, module_copy_limit(module), file);
        load(module, file);
    }
    return module;
}

static void free_module(struct module *module)
{
    module->set->memory -= module->memory;
    dwfl_end(module->session);
    module_close_debug_info(module);
    elf_image_close(&module->image);
    VEC_FREE(module->symbols);
    VEC_FREE(module->units);
    map_free(&module->line_tables);
    map_free(&module->addresses);
    map_free(&module->call_graph);
    free(module->path);
    free(module);
}

static struct module *find_module(struct modules *modules, struct target *target,
                                  const struct mapping *mapping)
{
    nanos began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct opened_file file = {.status = FILE_UNAVAILABLE, .fd = -1};
    /* Copy nothing yet: the file may be loaded already, for another process. */
    if (mapping->inode)
        target_open_mapped(target, mapping, COPY_NOTHING, 0, &file);
    bool found = file.status == FILE_OPENED || file.status == FILE_NOT_COPIED;
    uint64_t key = found
                       ? file.identity
                       : hash_number(hash_text(mapping->inode, mapping->path),
                                     mapping->inode ? target->image : mapping->start > UINT32_MAX);
    struct module *module = map_get(&modules->by_file, key);
    if (module || modules->by_file.len >= MAX_MODULES) {
        if (file.fd >= 0)
            close(file.fd);
        return module;
    }
    module = new_module(modules, target, mapping, &file);
    modules->loading += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    /* Do not cache the failure: this process may have exited, and another's memory may work. */
    if (!found && !module->handle) {
        free_module(module);
        return NULL;
    }
    map_put(&modules->by_file, key, module);
    return module;
}

struct module *module_of(struct modules *modules, struct target *target, struct mapping *mapping)
{
    if (!mapping->module_tried && *mapping->path) {
        mapping->module = find_module(modules, target, mapping);
        /* Code with no file is copied from memory, which may yet turn out to be readable. */
        mapping->module_tried = mapping->module || mapping->inode || target->may_read;
    }
    struct module *module = mapping->module;
    if (!module)
        return NULL;
    module->target = target;
    target->missing_sources |= module->missing_sources;
    return module->handle ? module : NULL;
}

struct module *module_of_variable(struct modules *modules, struct target *target, uint64_t address,
                                  uint64_t *bias)
{
    const struct mapping *before = target_mapping_before(target, address);
    struct module *module = NULL;
    VEC_EACH (code, target->mappings)
        if (before && !module && code->executable && code->inode && code->base == before->base)
            module = module_of(modules, target, code);
    if (!module)
        return NULL;
    *bias = before->base - module->low;
    return address - *bias < module->high ? module : NULL;
}

void modules_retry_stalled(struct modules *modules, target_list *targets)
{
    unsigned recoveries = file_helper_recoveries();
    if (recoveries == modules->recoveries)
        return;
    modules->recoveries = recoveries;
    VEC_EACH (target, *targets) {
        (*target)->missing_sources &= ~(unsigned)MISSING_FILES;
        VEC_EACH (mapping, (*target)->mappings) {
            if (!mapping->module || mapping->module->missing_sources & MISSING_FILES) {
                mapping->module = NULL;
                mapping->module_tried = false;
            }
        }
    }
    struct map kept = {0};
    for (size_t i = 0; i < modules->by_file.cap; i++) {
        const struct map_slot *slot = &modules->by_file.slots[i];
        struct module *module = slot->value;
        if (module && module->missing_sources & MISSING_FILES)
            free_module(module);
        else if (module)
            map_put(&kept, slot->key, module);
    }
    map_free(&modules->by_file);
    modules->by_file = kept;
}

void modules_free(struct modules *modules)
{
    size_t cursor = 0;
    for (struct module *module; (module = map_next(&modules->by_file, &cursor));)
        free_module(module);
    map_free(&modules->by_file);
    strings_free(&modules->names);
}

/* The loaded segment that holds a file offset, or else an address. */
static bool find_segment(const struct module *module, uint64_t position, bool by_offset,
                         GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(module->image.elf, i, segment); i++)
        if (segment->p_type == PT_LOAD &&
            position - (by_offset ? segment->p_offset : segment->p_vaddr) < segment->p_filesz)
            return true;
    return false;
}

uint64_t module_address(const struct module *module, const struct mapping *mapping,
                        uint64_t address)
{
    GElf_Phdr segment;
    uint64_t offset = address - mapping->start + mapping->offset;
    return find_segment(module, offset, true, &segment)
               ? offset - segment.p_offset + segment.p_vaddr
               : 0;
}

uint64_t module_segment_start(const struct module *module, uint64_t address)
{
    GElf_Phdr segment;
    return find_segment(module, address, false, &segment) ? segment.p_vaddr : 0;
}

const uint8_t *module_bytes(const struct module *module, uint64_t address, size_t *size)
{
    GElf_Phdr segment;
    size_t total = module->image.size;
    *size = 0;
    if (!find_segment(module, address, false, &segment))
        return NULL;
    uint64_t into = address - segment.p_vaddr;
    if (segment.p_offset >= total || into >= total - segment.p_offset)
        return NULL;
    uint64_t in_file = total - segment.p_offset - into, in_segment = segment.p_filesz - into;
    *size = in_file < in_segment ? in_file : in_segment;
    return (const uint8_t *)module->image.bytes + segment.p_offset + into;
}
