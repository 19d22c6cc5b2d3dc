#include "threadtop/symbols/elf_image.h"

#include <elfutils/libdwelf.h>
#include <endian.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Larger than any limit, and small enough that sums do not overflow. */
#define TOO_LARGE (UINT64_C(1) << 40)

/* Not elf_begin: given a descriptor, libdw looks up its path, which may cross a stalled mount. */
bool elf_image_open(struct elf_image *image, int fd)
{
    struct stat status;
    *image = (struct elf_image){0};
    if (fstat(fd, &status))
        return false;
    size_t size = (size_t)status.st_size;
    /* libelf updates section headers in place. */
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (bytes == MAP_FAILED)
        return false;
    *image = (struct elf_image){.elf = elf_memory(bytes, size), .bytes = bytes, .size = size};
    if (elf_kind(image->elf) != ELF_K_ELF)
        elf_image_close(image);
    return image->elf != NULL;
}

void elf_image_close(struct elf_image *image)
{
    elf_end(image->elf);
    if (image->bytes)
        munmap(image->bytes, image->size);
    *image = (struct elf_image){0};
}

const char *elf_section_name(Elf *elf, Elf_Scn *section)
{
    size_t names = 0;
    GElf_Shdr header;
    const char *name = elf_getshdrstrndx(elf, &names) == 0 && gelf_getshdr(section, &header)
                           ? elf_strptr(elf, names, header.sh_name)
                           : NULL;
    return name ? name : "";
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            strcmp(elf_section_name(elf, section), name) == 0)
            return section;
    return NULL;
}

uint64_t elf_inflated_size(Elf_Scn *section)
{
    static const char gnu_magic[4] = {'Z', 'L', 'I', 'B'}; /* then the size, big-endian */
    GElf_Shdr header;
    GElf_Chdr compression;
    uint64_t size = 0;
    if (!gelf_getshdr(section, &header))
        return 0;
    if (header.sh_flags & SHF_COMPRESSED) {
        size = gelf_getchdr(section, &compression) ? compression.ch_size : 0;
    } else {
        const Elf_Data *data = elf_rawdata(section, NULL);
        if (data && data->d_buf && data->d_size >= sizeof gnu_magic + sizeof size &&
            memcmp(data->d_buf, gnu_magic, sizeof gnu_magic) == 0)
            memcpy(&size, (const char *)data->d_buf + sizeof gnu_magic, sizeof size);
        size = be64toh(size);
    }
    return size < TOO_LARGE ? size : TOO_LARGE;
}

/* Adds up the sizes in the headers of an xz stream's LZMA2 chunks. The decoder holds each chunk to
 * its size, whereas it checks the stream's own index only after inflating everything. */
static uint64_t xz_inflated_size(const uint8_t *bytes, size_t size)
{
    enum { STREAM_HEADER = 12, CHECK_TYPE = 7, LONGEST_HEADER = 6, LZMA = 0x80, PROPERTIES = 0xc0 };
    static const uint8_t magic[] = {0xfd, '7', 'z', 'X', 'Z', 0};
    if (size < STREAM_HEADER || memcmp(bytes, magic, sizeof magic) != 0)
        return TOO_LARGE;
    unsigned check_type = bytes[CHECK_TYPE] & 0xf;
    size_t check_size = check_type ? (size_t)4 << (check_type - 1) / 3 : 0, at = STREAM_HEADER;
    uint64_t total = 0;
    while (at < size && bytes[at]) {       /* a zero begins the index */
        at += ((size_t)bytes[at] + 1) * 4; /* the block's header */
        while (at + LONGEST_HEADER <= size && bytes[at]) {
            const uint8_t *chunk = bytes + at;
            size_t length = (size_t)(chunk[1] << 8 | chunk[2]) + 1;
            if (chunk[0] >= LZMA) {
                total += ((size_t)(chunk[0] & 0x1f) << 16) + length;
                at += 5 + (chunk[0] >= PROPERTIES) + (size_t)(chunk[3] << 8 | chunk[4]) + 1;
            } else {
                total += length;
                at += 3 + length;
            }
        }
        at = (at + 4) / 4 * 4 + check_size; /* the end marker, padding and checksum */
    }
    return total;
}

/* A table counts twice: libelf may inflate it for two readers, or its symbols are indexed. */
static uint64_t tables_cost(Elf *elf)
{
    uint64_t cost = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; cost < TOO_LARGE && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM ||
             header.sh_type == SHT_STRTAB || header.sh_type == SHT_SYMTAB_SHNDX))
            cost += 2 * elf_inflated_size(section);
    return cost;
}

/* .gnu_debugdata is an ELF file with a symbol table, compressed with xz. */
static uint64_t embedded_cost(Elf_Scn *section, uint64_t limit)
{
    const Elf_Data *data = elf_rawdata(section, NULL);
    if (!data || !data->d_buf)
        return 0;
    uint64_t cost = xz_inflated_size(data->d_buf, data->d_size);
    if (cost > limit)
        return cost;
    int fd = memfd_create("symbols", MFD_CLOEXEC);
    if (fd < 0)
        return TOO_LARGE;
    bool written = write(fd, data->d_buf, data->d_size) == (ssize_t)data->d_size;
    Elf *embedded = written ? dwelf_elf_begin(fd) : NULL;
    cost += embedded ? tables_cost(embedded) : TOO_LARGE;
    elf_end(embedded);
    close(fd);
    return cost;
}

uint64_t elf_symbols_cost(Elf *elf, uint64_t limit)
{
    uint64_t cost = tables_cost(elf);
    Elf_Scn *embedded = cost <= limit ? elf_section_named(elf, ".gnu_debugdata") : NULL;
    return embedded ? cost + embedded_cost(embedded, limit - cost) : cost;
}
