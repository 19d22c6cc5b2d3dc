/* libdw does not tell the range of a frame description entry (FDE), so this reads the sorted table
 * in .eh_frame_hdr, whose format is in the Linux Standard Base. */
#include "function_code.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_FUNCTION_SIZE = 1 << 20 };

/* With the encodings that linkers use. */
struct table_header {
    uint8_t format[4];
    int32_t eh_frame;
    uint32_t count;
};
static const uint8_t table_format[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                       DW_EH_PE_datarel | DW_EH_PE_sdata4};

/* Both are relative to the header. */
struct table_entry {
    int32_t start, fde;
};

struct fde_head {
    uint32_t length, cie;
    int32_t start; /* relative to this field */
    uint32_t size;
};

static bool read_bytes(const struct module *module, uint64_t address, void *buffer, size_t size)
{
    size_t available = 0;
    const uint8_t *bytes = module_bytes(module, address, &available);
    if (available < size)
        return false;
    memcpy(buffer, bytes, size);
    return true;
}

/* 0 if there is none, as in a static program that GCC has linked. */
static uint64_t table_address(const struct module *module)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(module->image.elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME)
            return segment.p_vaddr;
    return 0;
}

/* The last FDE that starts at or before `address`. Its size is 0 if there is none. */
static struct aarch64_code search_table(const struct module *module, uint64_t address)
{
    uint64_t table = table_address(module);
    struct table_header header;
    if (!table || !read_bytes(module, table, &header, sizeof header) ||
        memcmp(header.format, table_format, sizeof table_format) != 0)
        return (struct aarch64_code){0};
    uint64_t start = 0, fde = 0;
    for (uint64_t low = 0, high = header.count; low < high;) {
        uint64_t middle = (low + high) / 2;
        struct table_entry entry;
        if (!read_bytes(module, table + sizeof header + middle * sizeof entry, &entry,
                        sizeof entry))
            return (struct aarch64_code){0};
        if (table + (uint64_t)entry.start > address) {
            high = middle;
        } else {
            low = middle + 1;
            start = table + (uint64_t)entry.start;
            fde = table + (uint64_t)entry.fde;
        }
    }
    /* An FDE with another encoding does not give the same start. */
    struct fde_head head;
    if (!fde || !read_bytes(module, fde, &head, sizeof head) ||
        fde + offsetof(struct fde_head, start) + (uint64_t)head.start != start)
        return (struct aarch64_code){0};
    return (struct aarch64_code){.start = start, .size = head.size};
}

struct aarch64_code function_code_at(struct module *module, uint64_t address)
{
    struct aarch64_code code = search_table(module, address);
    if (address - code.start >= code.size) {
        const struct symbol *symbol = module_symbol(module, address);
        if (!symbol)
            return (struct aarch64_code){0};
        code = (struct aarch64_code){.start = symbol->address, .size = symbol->size};
    }
    size_t available = 0;
    code.bytes = module_bytes(module, code.start, &available);
    return code.size <= available && code.size <= MAX_FUNCTION_SIZE ? code
                                                                    : (struct aarch64_code){0};
}

struct aarch64_code segment_code(const struct module *module, uint64_t address)
{
    struct aarch64_code code = {.start = module_segment_start(module, address)};
    code.bytes = module_bytes(module, code.start, &code.size);
    return code;
}
