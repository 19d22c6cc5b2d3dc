#include "binary.h"

#include <elf.h>

enum {
    MIN_MINOR_VERSION = 19,
    BUILD_INFO_VERSION = 33, /* where .go.buildinfo has a text such as "go1.22.3" */
    MAX_SEGMENTS = 16,
    MAX_TABLES = 4, /* a program may embed other Go programs */
    SCAN_BYTES = 64 << 10,
    MAX_SCANNED_BYTES = 256 << 20,
    MAX_CHECKED_CODE = 2048,
    MAX_CHECKED_INLINING = 32,
};

/* Indexes of the words of runtime.moduledata, as in Go 1.19. */
enum {
    MODULE_HEADER = 0,
    MODULE_NAMES = 1,
    MODULE_MIN_PC = 20,
    MODULE_TEXT = 22,
    MODULE_NOPTRDATA = 24,
    MODULE_DATA = 26,
    MODULE_BSS = 28,
    MODULE_NOPTRBSS = 30,
    MODULE_TYPES = 35,
    MODULE_FUNCDATA = 38,
    MODULE_WORDS = 41,
    COVERAGE_WORDS = 2, /* Go 1.20 has added them after MODULE_NOPTRBSS */
};

static struct go_bytes bytes_of(const struct region *region)
{
    return (struct go_bytes){.at = region->bytes, .size = region->bytes ? region->file_size : 0};
}

static size_t list_segments(const struct language_host *host, struct region *segments)
{
    size_t count = 0;
    while (count < MAX_SEGMENTS && host->segment(host->context, NULL, count, &segments[count]))
        count++;
    return count;
}

struct go_bytes go_binary_bytes(const struct language_host *host, uint64_t address)
{
    struct region segments[MAX_SEGMENTS];
    size_t count = list_segments(host, segments);
    for (const struct region *segment = segments; segment < segments + count; segment++) {
        struct go_bytes bytes = go_bytes_from(bytes_of(segment), address - segment->address);
        if (bytes.size)
            return bytes;
    }
    return (struct go_bytes){0};
}

/* The first segment begins with the ELF header and the list of segments. */
static uint64_t load_bias(const struct language_host *host)
{
    struct region first;
    if (!host->segment(host->context, NULL, 0, &first))
        return 0;
    struct go_bytes file = bytes_of(&first);
    struct go_bytes header = go_bytes_from(file, go_u64(file, offsetof(Elf64_Ehdr, e_phoff)));
    for (int i = 0; i < MAX_SEGMENTS; i++) {
        if (go_u32(header, offsetof(Elf64_Phdr, p_type)) == PT_LOAD)
            return first.address - go_u64(header, offsetof(Elf64_Phdr, p_vaddr));
        header = go_bytes_from(header, sizeof(Elf64_Phdr));
    }
    return 0;
}

/* Go 1.18 has the table format of 1.19, and so only its version tells it apart. */
static bool is_too_old(const struct language_host *host)
{
    struct region section;
    char version[sizeof "go1.999"] = "";
    if (!host->section(host->context, NULL, ".go.buildinfo", &section) ||
        !go_bytes_has(bytes_of(&section), BUILD_INFO_VERSION, sizeof version))
        return false;
    memcpy(version, section.bytes + BUILD_INFO_VERSION, sizeof version - 1);
    return !strncmp(version, "go1.", strlen("go1.")) &&
           strtol(version + strlen("go1."), NULL, 10) < MIN_MINOR_VERSION;
}

/* Returns the address of two words in the process's copy of `region`, or 0. */
static uint64_t find_pair(const struct language_host *host, const struct region *region,
                          const uint64_t pair[2])
{
    const size_t overlap = 2 * GO_WORD;
    uint8_t *buffer = mem_zeroed(SCAN_BYTES + overlap, 1);
    uint64_t found = 0;
    for (uint64_t done = 0; !found && done < region->file_size && done < MAX_SCANNED_BYTES;
         done += SCAN_BYTES) {
        uint64_t address = region->address + done;
        struct go_bytes copy = {
            .at = buffer,
            .size = memory_read(&host->memory, address, buffer, SCAN_BYTES + overlap)};
        size_t offset = 0;
        if (go_bytes_find(copy, pair, 2 * GO_WORD, &offset))
            found = address + offset;
    }
    free(buffer);
    return found;
}

/* moduledata begins with pointers to the table and to its names. In a PIE only the process has
 * them. The last segment is tried first, since an earlier writable one holds only constants. */
static uint64_t find_moduledata(const struct language_host *host, uint64_t table_address,
                                const struct pclntab *table)
{
    const uint64_t pair[] = {
        [MODULE_HEADER] = table_address, [MODULE_NAMES] = table_address + table->names_offset};
    struct region segments[MAX_SEGMENTS];
    uint64_t found = 0;
    if (host->section(host->context, NULL, ".go.module", segments) ||
        host->section(host->context, NULL, ".noptrdata", segments))
        found = find_pair(host, segments, pair);
    for (size_t i = list_segments(host, segments); !found && i > 0; i--)
        if (segments[i - 1].writable)
            found = find_pair(host, &segments[i - 1], pair);
    return found;
}

/* Whether every inlined call of a function that has some can be decoded. This catches a wrong
 * address of the inline trees. */
static bool inline_trees_decode(const struct pclntab *table)
{
    struct go_function function;
    size_t index = 0;
    if (!pclntab_function_named(table, "runtime.gopark", &index, &function))
        return false;
    struct go_source_frame frames[MAX_CHECKED_INLINING];
    for (uint64_t i = 0; i < function.end - function.entry && i < MAX_CHECKED_CODE; i++)
        if (!pclntab_frames(table, &function, function.entry + i, frames, ARRAY_LEN(frames)))
            return false;
    return true;
}

static struct go_range range_at(const uint64_t *words, size_t index)
{
    return (struct go_range){.start = words[index], .end = words[index + 1]};
}

static bool use_moduledata(const struct language_host *host, uint64_t address,
                           struct go_binary *binary)
{
    uint64_t words[MODULE_WORDS];
    if (!memory_read_all(&host->memory, address, words, sizeof words))
        return false;
    struct pclntab *table = &binary->table;
    size_t shift = pclntab_is_before_1_20(table) ? 0 : COVERAGE_WORDS;
    struct go_range types = range_at(words, MODULE_TYPES + shift);
    table->text = words[MODULE_TEXT];
    table->funcdata = go_binary_bytes(host, words[MODULE_FUNCDATA + shift]);
    binary->code = go_binary_bytes(host, table->text);
    binary->types_address = types.start;
    binary->types = go_bytes_first(go_binary_bytes(host, types.start), types.end - types.start);
    binary->data = range_at(words, MODULE_DATA);
    binary->bss = range_at(words, MODULE_BSS);
    /* An external linker may put the four sections in any order. */
    binary->variables = binary->data;
    for (size_t index = MODULE_NOPTRDATA; index <= MODULE_NOPTRBSS; index += 2) {
        struct go_range range = range_at(words, index);
        if (range.start < binary->variables.start)
            binary->variables.start = range.start;
        if (range.end > binary->variables.end)
            binary->variables.end = range.end;
    }

    struct go_function first, wrapper;
    size_t index = 0;
    if (!pclntab_function_at(table, words[MODULE_MIN_PC], &first) ||
        first.entry != words[MODULE_MIN_PC] || !inline_trees_decode(table) ||
        !pclntab_function_named(table, "runtime.deferreturn", &index, &wrapper))
        return false;
    binary->wrapper_id = wrapper.id; /* it is marked as one, to hide it from tracebacks */
    return binary->wrapper_id && binary->code.size && binary->types.size;
}

/* Tries each table in the region, by the part of the header that all formats share. */
static enum attach_result search_region(const struct language_host *host,
                                        const struct region *region, enum abi abi,
                                        struct go_binary *binary)
{
    const uint8_t after_first_byte[] = {0xff,   0xff, 0xff, 0, 0, pclntab_instruction_unit(abi),
                                        GO_WORD};
    struct go_bytes bytes = bytes_of(region);
    enum attach_result result = ATTACH_UNSUPPORTED;
    size_t tables = 0;
    for (size_t offset = 1; tables < MAX_TABLES && go_bytes_find(bytes, after_first_byte,
                                                                 sizeof after_first_byte, &offset);
         offset++) {
        uint64_t address = region->address + offset - 1;
        if (!pclntab_open(&binary->table, go_binary_bytes(host, address), abi))
            continue;
        tables++;
        uint64_t moduledata = find_moduledata(host, address, &binary->table);
        if (moduledata)
            return use_moduledata(host, moduledata, binary) ? ATTACH_OK : ATTACH_UNSUPPORTED;
        result = ATTACH_NOT_YET; /* the loader may not have relocated it */
    }
    return result;
}

enum attach_result go_binary_find(const struct language_host *host, struct go_binary *binary)
{
    enum abi abi = host->abi(host->context, NULL);
    if (abi == ABI_OTHER || is_too_old(host))
        return ATTACH_UNSUPPORTED;
    binary->bias = load_bias(host);
    struct region regions[MAX_SEGMENTS];
    if (host->section(host->context, NULL, ".gopclntab", regions) ||
        host->section(host->context, NULL, ".data.rel.ro.gopclntab", regions))
        return search_region(host, regions, abi, binary);
    /* An external linker merges the table of a PIE into another section. */
    enum attach_result result = ATTACH_UNSUPPORTED;
    for (size_t i = list_segments(host, regions); result != ATTACH_OK && i > 0; i--) {
        enum attach_result found = search_region(host, &regions[i - 1], abi, binary);
        if (found != ATTACH_UNSUPPORTED)
            result = found;
    }
    return result;
}
