/* Finds a module's separate debug file and dwz file, and opens its DWARF within the memory limit.
 * libdw's own search is not used: it opens any path with our rights, may ask a debuginfod server,
 * and knows nothing of containers. */
#include "threadtop/base/text.h"
#include "threadtop/os/target_files.h"
#include "threadtop/runtime/rules.h"
#include "threadtop/symbols/module.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define LINE_SECTIONS                                                                              \
    ".debug_info .debug_abbrev .debug_addr .debug_line .debug_line_str .debug_str "                \
    ".debug_str_offsets .debug_ranges .debug_rnglists .debug_types .debug_frame"

enum { MAX_BUILD_ID = 64 };

/* Identifies the debug file to look for: by build id, or else by checksum. */
struct file_identity {
    const unsigned char *id;
    size_t id_len;
    GElf_Word crc;
};

static bool matches_identity(const struct elf_image *image, const struct file_identity *wanted)
{
    const void *id = NULL;
    if (!wanted->id_len)
        return crc32_z(0, image->bytes, image->size) == wanted->crc;
    return dwelf_elf_gnu_build_id(image->elf, &id) == (ssize_t)wanted->id_len &&
           memcmp(id, wanted->id, wanted->id_len) == 0;
}

static const char *build_id_path(struct arena *arena, const struct file_identity *wanted)
{
    char hex[2 * MAX_BUILD_ID + 1] = "";
    if (!wanted->id_len || wanted->id_len > MAX_BUILD_ID)
        return NULL;
    for (size_t i = 0; i < wanted->id_len; i++)
        sprintf(hex + 2 * i, "%02x", wanted->id[i]);
    return arena_printf(arena, DEBUG_DIR "/.build-id/%.2s/%s.debug", hex, hex + 2);
}

/* Tries each path that is not NULL, in the target's root and then on the host. */
static bool find_file(struct module *module, const char *const *paths, size_t count,
                      const struct file_identity *wanted, struct elf_image *image,
                      struct opened_file *file)
{
    for (size_t i = 0; i < 2 * count; i++) {
        const char *path = paths[i / 2];
        if (!path)
            continue;
        if (i % 2)
            host_open_debug_path(path, module_copy_limit(module), file);
        else
            target_open_path(module->target, path, module_copy_limit(module), file);
        module_record_file_status(module, file);
        if (file->status != FILE_OPENED)
            continue;
        bool can_check = wanted->id_len || !file->without_dwarf;
        if (can_check && elf_image_open(image, file->fd) && matches_identity(image, wanted) &&
            module_reserve_file(module, image, file))
            return true;
        elf_image_close(image);
        close(file->fd);
    }
    return false;
}

static int directory_length(const char *path)
{
    return (int)(basename(path) - path);
}

static void find_debug_file(struct module *module)
{
    if (module->debug_searched)
        return;
    module->debug_searched = true;
    struct file_identity wanted = {0};
    const void *id = NULL;
    ssize_t id_len = dwelf_elf_gnu_build_id(module->image.elf, &id);
    wanted.id = id;
    wanted.id_len = id_len > 0 ? (size_t)id_len : 0;
    const char *link = dwelf_elf_gnu_debuglink(module->image.elf, &wanted.crc), *dir = module->path;
    int dir_len = directory_length(dir);
    struct arena arena = {0};
    const char *const paths[] = {
        build_id_path(&arena, &wanted),
        link ? arena_printf(&arena, "%.*s%s", dir_len, dir, link) : NULL,
        link ? arena_printf(&arena, "%.*s.debug/%s", dir_len, dir, link) : NULL,
        link ? arena_printf(&arena, DEBUG_DIR "%.*s%s", dir_len, dir, link) : NULL,
    };
    struct opened_file file;
    if (find_file(module, paths, ARRAY_LEN(paths), &wanted, &module->debug_image, &file)) {
        module->debug_fd = file.fd;
        module->debug_path = mem_strdup(file.path);
    }
    arena_free(&arena);
}

int module_take_debug_file(struct module *module)
{
    find_debug_file(module);
    int fd = module->debug_fd;
    module->debug_fd = -1;
    return fd;
}

/* `names` are the usual names; a section that GNU tools have compressed begins with ".z". */
static bool is_listed(Elf *elf, Elf_Scn *section, const char *names)
{
    char plain[32];
    const char *name = elf_section_name(elf, section);
    snprintf(plain, sizeof plain, ".%s", strncmp(name, ".z", 2) == 0 ? name + 2 : "");
    return text_listed(names, name) || text_listed(names, plain);
}

/* libdw inflates every section that it knows as soon as it opens the DWARF, and opens the dwz file
 * that a section names. So all but the listed ones become SHT_NOBITS, in our mapping alone. */
static Dwarf *open_sections(struct module *module, Elf *elf, const char *names)
{
    uint64_t cost = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (is_listed(elf, section, names) && cost <= MAX_FILE_MEMORY)
            cost += elf_inflated_size(section);
    if (!module_reserve(module, cost, MAX_DWARF_MEMORY))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            return NULL;
        bool of_dwarf = text_listed(".debug* .zdebug* .gnu_debugalt* .zgnu* .gnu.debuglto*",
                                    elf_section_name(elf, section));
        header.sh_type = SHT_NOBITS;
        if (of_dwarf && !is_listed(elf, section, names) && !gelf_update_shdr(section, &header))
            return NULL;
    }
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    /* The file may have been rewritten meanwhile. */
    if (dwarf && dwelf_dwarf_gnu_debugaltlink(dwarf, &(const char *){0}, &(const void *){0})) {
        dwarf_end(dwarf);
        return NULL;
    }
    return dwarf;
}

/* `link` holds a path, a NUL and a build id. A relative path starts at the file at `from`. */
static void open_dwz_file(struct module *module, const Elf_Data *link, const char *from)
{
    const char *name = link->d_buf;
    size_t len = strnlen(name, link->d_size);
    if (len + 1 >= link->d_size || len >= PATH_MAX)
        return;
    struct file_identity wanted = {.id = (const unsigned char *)name + len + 1,
                                   .id_len = link->d_size - len - 1};
    struct arena arena = {0};
    const char *const paths[] = {
        build_id_path(&arena, &wanted),
        arena_printf(&arena, "%.*s%s", *name == '/' ? 0 : directory_length(from), from, name),
    };
    struct opened_file file;
    if (find_file(module, paths, ARRAY_LEN(paths), &wanted, &module->dwz_image, &file)) {
        close(file.fd);
        module->dwz = open_sections(module, module->dwz_image.elf, LINE_SECTIONS);
    }
    if (module->dwz)
        dwarf_setalt(module->dwarf, module->dwz);
    arena_free(&arena);
}

static bool has_dwarf(Elf *elf)
{
    static const char *const names[] = {".debug_info", ".zdebug_info", ".debug_frame",
                                        ".zdebug_frame"};
    ARRAY_EACH (name, names)
        if (elf_section_named(elf, *name))
            return true;
    return false;
}

static void open_dwarf(struct module *module)
{
    bool separate = !has_dwarf(module->image.elf);
    if (separate)
        find_debug_file(module);
    Elf *elf = separate ? module->debug_image.elf : module->image.elf;
    if (!elf)
        return;
    const Elf_Data *link = elf_rawdata(elf_section_named(elf, ".gnu_debugaltlink"), NULL);
    /* Skip the line tables of the C library and the like: they are large, and rarely useful. */
    if (!stack_is_runtime_module(module->name))
        module->dwarf = open_sections(module, elf, LINE_SECTIONS);
    if (!module->dwarf) {
        module->dwarf = open_sections(module, elf, ".debug_frame");
    } else if (link && link->d_buf) {
        open_dwz_file(module, link, separate ? module->debug_path : module->path);
        module->lacks_dwz = !module->dwz;
    }
}

Dwarf *module_dwarf(struct module *module)
{
    if (!module->dwarf_opened) {
        nanos began = clock_read(CLOCK_THREAD_CPUTIME_ID);
        module->dwarf_opened = true;
        open_dwarf(module);
        module->set->loading += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    }
    return module->dwarf;
}

void module_close_debug_info(struct module *module)
{
    dwarf_end(module->dwarf);
    dwarf_end(module->dwz);
    elf_image_close(&module->dwz_image);
    elf_image_close(&module->debug_image);
    if (module->debug_fd >= 0)
        close(module->debug_fd);
    free(module->debug_path);
}
