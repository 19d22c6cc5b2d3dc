/* Copies a file, or parts of an ELF file, to a sparse memfd. This runs in the helper process, which
 * cannot use libelf because that allocates. */
#include "file_server.h"

#include <elf.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CHUNK = 128 << 10, PAGE = 4 << 10, MAX_SECTIONS = 1024 };

struct copy {
    int from, to;
    uint64_t size, limit, copied;
    void (*progress)(void *context);
    void *context;
};

/* The section headers of either class. */
struct sections {
    uint64_t offset, entry_size;
    size_t count, names;
    struct section {
        uint64_t offset, size;
        bool is_debug; /* neither loaded nor a symbol or string table */
    } at[MAX_SECTIONS];
};

static bool copy_range(struct copy *copy, uint64_t offset, uint64_t size)
{
    if (offset > copy->size || size > copy->size - offset || size > copy->limit - copy->copied)
        return false;
    copy->copied += size;
    while (size > 0) {
        char chunk[CHUNK];
        ssize_t len = pread(copy->from, chunk, size < CHUNK ? size : CHUNK, (off_t)offset);
        if (len <= 0 || pwrite(copy->to, chunk, (size_t)len, (off_t)offset) != len)
            return false;
        offset += (uint64_t)len;
        size -= (uint64_t)len;
        copy->progress(copy->context);
    }
    return true;
}

#define FIELD(header, name) (is_64_bit ? (header).elf64.name : (header).elf32.name)

/* Copies the ELF header and the section headers, and reads them from the copy. */
static bool copy_headers(struct copy *copy, struct sections *sections)
{
    union {
        Elf32_Ehdr elf32;
        Elf64_Ehdr elf64;
    } file;
    union {
        Elf32_Shdr elf32;
        Elf64_Shdr elf64;
    } entry;
    if (!copy_range(copy, 0, sizeof file) || pread(copy->to, &file, sizeof file, 0) <= 0 ||
        memcmp(file.elf64.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    bool is_64_bit = file.elf64.e_ident[EI_CLASS] == ELFCLASS64;
    sections->offset = FIELD(file, e_shoff);
    sections->entry_size = is_64_bit ? sizeof entry.elf64 : sizeof entry.elf32;
    sections->count = FIELD(file, e_shnum);
    sections->names = FIELD(file, e_shstrndx);
    if (sections->count > MAX_SECTIONS || sections->names >= sections->count ||
        !copy_range(copy, sections->offset, sections->count * sections->entry_size))
        return false;
    for (size_t i = 0; i < sections->count; i++) {
        off_t offset = (off_t)(sections->offset + i * sections->entry_size);
        if (pread(copy->to, &entry, sections->entry_size, offset) <= 0)
            return false;
        uint32_t type = FIELD(entry, sh_type);
        sections->at[i] = (struct section){.offset = FIELD(entry, sh_offset),
                                           .size = type == SHT_NOBITS ? 0 : FIELD(entry, sh_size),
                                           .is_debug = type == SHT_PROGBITS &&
                                                       !(FIELD(entry, sh_flags) & SHF_ALLOC)};
    }
    return true;
}

static bool copy_section_names(struct copy *copy)
{
    struct sections sections = {0};
    return copy_headers(copy, &sections) &&
           copy_range(copy, sections.at[sections.names].offset, sections.at[sections.names].size);
}

/* The program headers lie in the first page. Sections that are left out become SHT_NOBITS. */
static bool copy_without_dwarf(struct copy *copy)
{
    struct sections sections = {0};
    bool ok = copy_range(copy, 0, PAGE) && copy_headers(copy, &sections);
    for (size_t i = 0; ok && i < sections.count; i++)
        if (!sections.at[i].is_debug && sections.at[i].size)
            ok = copy_range(copy, sections.at[i].offset, sections.at[i].size);
    for (size_t i = 0; ok && i < sections.count; i++) {
        uint64_t offset = sections.offset + i * sections.entry_size + offsetof(Elf64_Shdr, sh_type);
        if (sections.at[i].is_debug)
            ok = pwrite(copy->to, &(uint32_t){SHT_NOBITS}, sizeof(uint32_t), (off_t)offset) > 0;
    }
    return ok;
}

void file_copy(int fd, const struct file_request *request, void (*progress)(void *context),
               void *context, struct opened_file *file)
{
    file->status = FILE_NOT_COPIED;
    if (request->copy == COPY_NOTHING)
        return;
    struct copy copy = {.from = fd,
                        .to = memfd_create("copy", 0),
                        .size = file->size,
                        .limit = request->copy_limit,
                        .progress = progress,
                        .context = context};
    file->without_dwarf = request->copy == COPY_ALL && copy.size > copy.limit;
    bool ok = copy.to >= 0 && ftruncate(copy.to, (off_t)copy.size) == 0;
    if (request->copy == COPY_SECTION_NAMES)
        ok = ok && copy_section_names(&copy);
    else if (file->without_dwarf)
        ok = ok && copy_without_dwarf(&copy);
    else
        ok = ok && copy_range(&copy, 0, copy.size);
    if (ok) {
        file->status = FILE_OPENED;
        file->fd = copy.to;
        file->copied = copy.copied;
        return;
    }
    file->status = file->without_dwarf ? FILE_NOT_COPIED : FILE_UNAVAILABLE;
    if (copy.to >= 0)
        close(copy.to);
}
