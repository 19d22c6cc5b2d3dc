/* Finds and opens the files behind a process's mappings. */
#include "threadtop/inspect/module.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DELETED " (deleted)"
#define DEBUG_DIR "/usr/lib/debug"

enum { MAX_MODULES = 1024, MAX_COPY = 256 << 20, COPY_CHUNK = 64 << 10, MAX_BUILD_ID = 64 };

static __thread long guarded_page_size;

/* libelf maps the files. Past the end of one that has shrunk, let it read zeros. */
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

/* Opening a device or a FIFO could have an effect, or wait. */
static int open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) || !S_ISREG(status->st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static bool is_debug_file_of(int fd, const unsigned char *id, int id_len, GElf_Word crc)
{
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const void *own = NULL;
    size_t size = 0;
    const char *bytes = id_len > 0 ? NULL : elf_rawfile(elf, &size);
    bool matches = id_len > 0 ? elf && dwelf_elf_gnu_build_id(elf, &own) == id_len &&
                                    memcmp(own, id, (size_t)id_len) == 0
                              : bytes && crc32_z(0, (const Bytef *)bytes, size) == crc;
    elf_end(elf);
    return matches;
}

/* Not libdw's own search, which may ask a debuginfod server and knows nothing of containers. */
static int find_debug_file(Dwfl_Module *handle, void **userdata, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word crc, char **found)
{
    const struct module *module = *userdata;
    Dwarf_Addr dwarf_bias = 0;
    dwfl_module_info(handle, NULL, NULL, NULL, &dwarf_bias, NULL, NULL, NULL);
    if (dwarf_bias != (Dwarf_Addr)-1)
        return -1; /* a request for a dwz file, which libdw finds by itself */
    const unsigned char *id = NULL;
    int id_len = dwfl_module_build_id(handle, &id, &(GElf_Addr){0});
    char hex[2 * MAX_BUILD_ID + 1] = "00";
    for (int i = 0; i < id_len && i < MAX_BUILD_ID; i++)
        sprintf(hex + 2 * (size_t)i, "%02x", id[i]);

    struct arena arena = {0};
    const char *root = module->root, *dir = module->path;
    int dir_len = (int)(basename(dir) - dir);
    link = link ? link : "";
    const char *const paths[] = {
        arena_printf(&arena, "%s" DEBUG_DIR "/.build-id/%.2s/%s.debug", root, hex, hex + 2),
        arena_printf(&arena, DEBUG_DIR "/.build-id/%.2s/%s.debug", hex, hex + 2),
        arena_printf(&arena, "%s%.*s%s", root, dir_len, dir, link),
        arena_printf(&arena, "%s%.*s.debug/%s", root, dir_len, dir, link),
        arena_printf(&arena, "%s" DEBUG_DIR "%.*s%s", root, dir_len, dir, link),
    };
    int fd = -1;
    for (size_t i = 0; i < ARRAY_LEN(paths) && fd < 0; i++) {
        fd = open_regular(paths[i], &(struct stat){0});
        if (fd >= 0 && !is_debug_file_of(fd, id, id_len, crc)) {
            close(fd);
            fd = -1;
        }
        *found = fd < 0 ? NULL : mem_strdup(paths[i]);
    }
    arena_free(&arena);
    return fd;
}

/* A path may lead to a newer file, or to another in our own mount namespace: the inode decides. */
static int open_mapped_file(const struct target *target, const struct mapping *mapping,
                            struct stat *status)
{
    struct arena arena = {0};
    const char *const paths[] = {
        arena_printf(&arena, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, target->pid, mapping->start,
                     mapping->end),
        arena_printf(&arena, "/proc/%d/task/%d/root%s", target->pid, target->tid, mapping->path),
        mapping->path,
        arena_printf(&arena, "/proc/%d/task/%d/exe", target->pid, target->tid),
    };
    int fd = -1;
    for (size_t i = 0; i < ARRAY_LEN(paths) && fd < 0; i++)
        if (stat(paths[i], status) == 0 && (i == 0 || status->st_ino == mapping->inode))
            fd = open_regular(paths[i], status);
    arena_free(&arena);
    return fd;
}

/* glibc's loader adds the load address to these entries, and libdw finds the symbols by them. */
static void undo_relocation(int fd, uint64_t base, size_t word)
{
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Phdr segment;
    GElf_Ehdr header;
    bool found = false, is_library = gelf_getehdr(elf, &header) && header.e_type == ET_DYN;
    for (int i = 0; is_library && !found && gelf_getphdr(elf, i, &segment); i++)
        found = segment.p_type == PT_DYNAMIC;
    elf_end(elf);
    for (uint64_t at = 0; found && at < segment.p_filesz && at < COPY_CHUNK; at += 2 * word) {
        uint64_t tag = 0, value = 0;
        off_t place = (off_t)(segment.p_offset + at + word);
        if (pread(fd, &tag, word, place - (off_t)word) <= 0 || pread(fd, &value, word, place) <= 0)
            return;
        bool wanted = tag == DT_SYMTAB || tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH;
        if (wanted && value >= base && pwrite(fd, &(uint64_t){value - base}, word, place) <= 0)
            return;
    }
}

/* Rebuilds what is loaded of a file that cannot be opened: the vDSO, or a deleted library. */
static int copy_from_memory(struct target *target, const struct mapping *mapping)
{
    unsigned char chunk[COPY_CHUNK];
    if (target_read(target, mapping->base, chunk, sizeof(Elf64_Ehdr)) != sizeof(Elf64_Ehdr) ||
        memcmp(chunk, ELFMAG, SELFMAG) != 0)
        return -1;
    /* The section headers are not loaded. Without them libdw goes by the program headers. */
    bool wide = chunk[EI_CLASS] == ELFCLASS64;
    unsigned char header[sizeof(Elf64_Ehdr)];
    memcpy(header, chunk, sizeof header);
    memset(header + (wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff)), 0,
           wide ? sizeof(Elf64_Off) : sizeof(Elf32_Off));
    memset(header + (wide ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum)), 0,
           2 * sizeof(Elf64_Half));

    int fd = memfd_create("module", MFD_CLOEXEC);
    bool good = fd >= 0;
    VEC_EACH (part, target->mappings) {
        if (part->base != mapping->base || part->inode != mapping->inode)
            continue;
        for (uint64_t at = 0; good && at < part->end - part->start; at += sizeof chunk) {
            uint64_t left = part->end - part->start - at;
            size_t len = target_read(target, part->start + at, chunk,
                                     left < sizeof chunk ? left : sizeof chunk);
            if (!len)
                break;
            good = part->offset + at < MAX_COPY &&
                   pwrite(fd, chunk, len, (off_t)(part->offset + at)) > 0;
        }
    }
    if (good && (!mapping->inode || pwrite(fd, header, sizeof header, 0) > 0)) {
        undo_relocation(fd, mapping->base, wide ? sizeof(Elf64_Addr) : sizeof(Elf32_Addr));
        return fd;
    }
    if (fd >= 0)
        close(fd);
    return -1;
}

/* Takes over the descriptor. A file that is no use gives a module without a handle. */
static struct module *load(struct modules *modules, const struct target *target, const char *path,
                           int fd)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
    struct module *module = NEW(struct module);
    char root[64];
    snprintf(root, sizeof root, "/proc/%d/task/%d/root", target->pid, target->tid);
    *module = (struct module){
        .root = mem_strdup(root), .path = mem_strdup(path), .loading = &modules->loading};
    size_t len = strlen(path);
    if (len > strlen(DELETED) && strcmp(path + len - strlen(DELETED), DELETED) == 0)
        module->path[len - strlen(DELETED)] = '\0';
    module->name = strings_keep(&modules->names, basename(module->path));

    module->session = dwfl_begin(&callbacks);
    Dwfl_Module *handle = dwfl_report_elf(module->session, module->name, path, fd, 0, true);
    dwfl_report_end(module->session, NULL, NULL);
    if (!handle) {
        close(fd);
        return module;
    }
    void **userdata = NULL;
    dwfl_module_info(handle, &userdata, &module->low, &module->high, NULL, NULL, NULL, NULL);
    *userdata = module;
    module->elf = dwfl_module_getelf(handle, &(GElf_Addr){0});
    module->handle = module->elf ? handle : NULL;
    return module;
}

struct module *module_of(struct modules *modules, struct target *target, struct mapping *mapping)
{
    if (mapping->module_tried || !*mapping->path)
        return mapping->module;
    mapping->module_tried = true;
    nanos began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct stat status;
    int fd = mapping->inode ? open_mapped_file(target, mapping, &status) : -1;
    uint64_t key = fd < 0
                       ? hash_number(hash_text(mapping->inode, mapping->path),
                                     mapping->inode ? target->image : mapping->start > UINT32_MAX)
                       : hash_number(hash_number(hash_number(status.st_dev, status.st_ino),
                                                 (uint64_t)status.st_size),
                                     (uint64_t)(status.st_mtim.tv_sec ^ status.st_mtim.tv_nsec));
    struct module *module = map_get(&modules->by_file, key);
    if (!module && modules->by_file.len < MAX_MODULES &&
        (fd >= 0 || (fd = copy_from_memory(target, mapping)) >= 0)) {
        module = load(modules, target, mapping->path, fd);
        map_put(&modules->by_file, key, module);
        modules->loading += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    } else if (fd >= 0) {
        close(fd);
    }
    mapping->module = module && module->handle ? module : NULL;
    return mapping->module;
}

void modules_free(struct modules *modules)
{
    size_t cursor = 0;
    for (struct module *module; (module = map_next(&modules->by_file, &cursor));) {
        dwfl_end(module->session);
        VEC_FREE(module->symbols);
        VEC_FREE(module->units);
        map_free(&module->places);
        free(module->root);
        free(module->path);
        free(module);
    }
    map_free(&modules->by_file);
    strings_free(&modules->names);
}

/* The loaded segment that holds a file offset, or else an address. */
static bool find_segment(const struct module *module, uint64_t place, bool by_offset,
                         GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(module->elf, i, segment); i++)
        if (segment->p_type == PT_LOAD &&
            place - (by_offset ? segment->p_offset : segment->p_vaddr) < segment->p_filesz)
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

const uint8_t *module_bytes(const struct module *module, uint64_t address, size_t *size)
{
    GElf_Phdr segment;
    size_t total = 0;
    const char *file = elf_rawfile(module->elf, &total);
    *size = 0;
    if (!file || !find_segment(module, address, false, &segment))
        return NULL;
    uint64_t into = address - segment.p_vaddr;
    if (segment.p_offset >= total || into >= total - segment.p_offset)
        return NULL;
    uint64_t in_file = total - segment.p_offset - into, in_segment = segment.p_filesz - into;
    *size = in_file < in_segment ? in_file : in_segment;
    return (const uint8_t *)file + segment.p_offset + into;
}
