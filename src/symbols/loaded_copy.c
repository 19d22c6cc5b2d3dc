#include "loaded_copy.h"

#include "threadtop/base/text.h"

#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { COPY_CHUNK = 64 << 10 };

/* FUSE counts as remote. A line of mountinfo is "ID PARENT MAJOR:MINOR ... - TYPE ...". */
static bool is_on_remote_file_system(const struct target *target, dev_t device)
{
    char path[64], number[32], *line = NULL;
    snprintf(path, sizeof path, "/proc/%d/task/%d/mountinfo", target->pid, target->tid);
    snprintf(number, sizeof number, " %u:%u ", major(device), minor(device));
    FILE *file = fopen(path, "re");
    if (!file)
        return true;
    bool found = false;
    for (size_t size = 0; !found && getline(&line, &size, file) > 0;) {
        char *type = strstr(line, " - ");
        if (!type || !strstr(line, number))
            continue;
        type += strlen(" - ");
        *strchrnul(type, ' ') = '\0';
        found = text_listed("fuse* virtiofs nfs* cifs smb* 9p ceph afs lustre gpfs", type);
    }
    free(line);
    fclose(file);
    return found;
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
        off_t offset = (off_t)(segment.p_offset + at + word);
        if (pread(fd, &tag, word, offset - (off_t)word) <= 0 ||
            pread(fd, &value, word, offset) <= 0)
            return;
        bool wanted = tag == DT_SYMTAB || tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH;
        if (wanted && value >= base && pwrite(fd, &(uint64_t){value - base}, word, offset) <= 0)
            return;
    }
}

/* A hole in a table would cut a name short or change an unwind rule, so with `resident_only` a
 * mapping is copied whole or not at all. One that holds only code may have holes. */
static bool copy_mapping(struct target *target, const struct mapping *part, bool resident_only,
                         uint64_t limit, struct opened_file *file)
{
    unsigned char chunk[COPY_CHUNK];
    uint64_t size = part->end - part->start;
    bool by_page = resident_only && !target_is_resident(target, part->start, size);
    if (by_page && (!part->executable || !part->offset))
        return true;
    size_t step = by_page ? (size_t)sysconf(_SC_PAGESIZE) : sizeof chunk;
    for (uint64_t at = 0; at < size; at += step) {
        if (by_page && !target_is_resident(target, part->start + at, step))
            continue;
        size_t len =
            target_read(target, part->start + at, chunk, size - at < step ? size - at : step);
        if (!len)
            break;
        file->copied += len;
        if (file->copied > limit || pwrite(file->fd, chunk, len, (off_t)(part->offset + at)) <= 0)
            return false;
    }
    return true;
}

/* The section headers are not loaded. Without them libdw goes by the program headers. */
static bool drop_section_headers(int fd, unsigned char header[sizeof(Elf64_Ehdr)])
{
    bool is_64_bit = header[EI_CLASS] == ELFCLASS64;
    memset(header + (is_64_bit ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff)), 0,
           is_64_bit ? sizeof(Elf64_Off) : sizeof(Elf32_Off));
    memset(header + (is_64_bit ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum)), 0,
           2 * sizeof(Elf64_Half));
    return pwrite(fd, header, sizeof(Elf64_Ehdr), 0) > 0;
}

/* All 64-bit processes have the same vDSO, so our own serves, and takes no right to read the
 * target's memory. */
static void copy_own_vdso(uint64_t size, struct opened_file *file)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number */
    const void *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
    int fd = memfd_create("module", MFD_CLOEXEC);
    if (fd < 0)
        return;
    if (write(fd, vdso, size) == (ssize_t)size)
        *file = (struct opened_file){.status = FILE_OPENED, .fd = fd, .copied = size};
    else
        close(fd);
}

void loaded_copy(struct target *target, const struct mapping *mapping, bool stalled, uint64_t limit,
                 struct opened_file *file)
{
    *file = (struct opened_file){.status = FILE_UNAVAILABLE, .fd = -1};
    if (strcmp(mapping->path, "[vdso]") == 0 && mapping->start > UINT32_MAX) {
        copy_own_vdso(mapping->end - mapping->start, file);
        return;
    }
    bool resident_only =
        stalled || (mapping->inode && is_on_remote_file_system(target, mapping->device));
    unsigned char header[sizeof(Elf64_Ehdr)];
    if ((resident_only && !target_is_resident(target, mapping->base, sizeof header)) ||
        target_read(target, mapping->base, header, sizeof header) != sizeof header ||
        memcmp(header, ELFMAG, SELFMAG) != 0)
        return;
    file->fd = memfd_create("module", MFD_CLOEXEC);
    if (file->fd < 0)
        return;
    bool ok = true;
    VEC_EACH (part, target->mappings)
        if (ok && part->base == mapping->base && part->inode == mapping->inode)
            ok = copy_mapping(target, part, resident_only, limit, file);
    if (ok && (!mapping->inode || drop_section_headers(file->fd, header))) {
        bool is_64_bit = header[EI_CLASS] == ELFCLASS64;
        undo_relocation(file->fd, mapping->base,
                        is_64_bit ? sizeof(Elf64_Addr) : sizeof(Elf32_Addr));
        file->status = FILE_OPENED;
        return;
    }
    close(file->fd);
    file->fd = -1;
    file->status = file->copied > limit ? FILE_NOT_COPIED : FILE_UNAVAILABLE;
}
