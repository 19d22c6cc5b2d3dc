#include "globals.h"

#include "threadtop/symbols/aarch64_code.h"

enum {
    MAX_REFERENCES = 512,
    MAX_FUNCTION_BYTES = 32 << 10,
    /* The ModRM byte of an operand that is a 32-bit displacement from the next instruction. */
    MODRM_ADDRESS_MASK = 0xc7,
    MODRM_RIP_RELATIVE = 0x05,
    PAUSE_HISTORY_BYTES = 256 * GO_WORD, /* of memstats.pause_ns, and of pause_end */
};

struct search {
    const struct language_host *host;
    const struct go_binary *binary;
    const struct go_layout *layout;
    uint64_t references[MAX_REFERENCES];
    size_t count;
};

static bool is_referenced(const struct search *search, uint64_t address)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->references[i] == address)
            return true;
    return false;
}

static void add_reference(struct search *search, uint64_t address)
{
    if (search->count < MAX_REFERENCES && address % GO_WORD == 0 &&
        go_range_has(search->binary->variables, address) && !is_referenced(search, address))
        search->references[search->count++] = address;
}

/* Instructions are not decoded. Other bytes seldom look like an operand that leads to an aligned
 * global, and each candidate is checked. */
static void list_x86_references(struct search *search, uint64_t entry, struct go_bytes code)
{
    for (size_t at = 1; at + sizeof(int32_t) <= code.size; at++) {
        int64_t displacement = (int32_t)go_u32(code, at);
        if ((go_u8(code, at - 1) & MODRM_ADDRESS_MASK) == MODRM_RIP_RELATIVE)
            add_reference(search, entry + at + sizeof(int32_t) + (uint64_t)displacement);
    }
}

static void list_aarch64_references(struct search *search, uint64_t entry, struct go_bytes bytes)
{
    struct aarch64_code code = {.start = entry, .bytes = bytes.at, .size = bytes.size};
    for (size_t at = 0; at < code.size; at += AARCH64_INSTRUCTION) {
        int words = 0;
        uint64_t address = aarch64_reference_at(code, entry + at, &words);
        for (int i = 0; i < words; i++)
            add_reference(search, address + (uint64_t)i * GO_WORD);
    }
}

static void list_references(struct search *search, const struct go_function *function)
{
    const struct go_binary *binary = search->binary;
    struct go_bytes code = go_bytes_from(binary->code, function->entry - binary->table.text);
    code = go_bytes_first(code, function->end - function->entry);
    code = go_bytes_first(code, MAX_FUNCTION_BYTES);
    search->count = 0;
    if (binary->table.abi == ABI_AARCH64)
        list_aarch64_references(search, function->entry, code);
    else
        list_x86_references(search, function->entry, code);
}

/* Returns the first address in the function that passes the test, or 0. */
static uint64_t find_global(struct search *search, const char *user,
                            bool (*test)(const struct search *search, uint64_t address))
{
    struct go_function function;
    size_t index = 0;
    do {
        if (!pclntab_function_named(&search->binary->table, user, &index, &function))
            return 0;
    } while (function.id == search->binary->wrapper_id);
    list_references(search, &function);
    for (size_t i = 0; i < search->count; i++)
        if (test(search, search->references[i]))
            return search->references[i];
    return 0;
}

/* 0 if it cannot be read. */
static uint64_t word_at(const struct search *search, uint64_t address)
{
    uint64_t word = 0;
    return memory_read_all(&search->host->memory, address, &word, sizeof word) ? word : 0;
}

static bool is_used_as_slice(const struct search *search, uint64_t address)
{
    return is_referenced(search, address + offsetof(struct go_slice, len)) &&
           is_referenced(search, address + offsetof(struct go_slice, cap));
}

static bool is_empty_slice(const struct search *search, uint64_t address)
{
    return is_used_as_slice(search, address) &&
           word_at(search, address + offsetof(struct go_slice, len)) <= 1;
}

/* A g's saved context points back to it. */
static bool is_allgs(const struct search *search, uint64_t address)
{
    struct go_slice slice;
    if (!is_used_as_slice(search, address) ||
        !memory_read_all(&search->host->memory, address, &slice, sizeof slice) || !slice.len ||
        slice.len > slice.cap)
        return false;
    uint64_t g = word_at(search, slice.array);
    return g && word_at(search, g + search->layout->g.sched + search->layout->gobuf.g) == g;
}

/* An m's g0 points back to it. */
static bool is_allm(const struct search *search, uint64_t address)
{
    uint64_t m = word_at(search, address);
    uint64_t g0 = m ? word_at(search, m + search->layout->m.g0) : 0;
    return g0 && word_at(search, g0 + search->layout->g.m) == m;
}

bool go_wait_reason_text(const struct language_host *host, uint64_t wait_reasons, uint8_t reason,
                         char *text, size_t size)
{
    struct {
        uint64_t address, len;
    } string;
    if (!memory_read_all(&host->memory, wait_reasons + reason * sizeof string, &string,
                         sizeof string))
        return false;
    struct go_bytes bytes = go_binary_bytes(host, string.address);
    if (!string.len || string.len >= size || string.len > bytes.size)
        return false;
    memcpy(text, bytes.at, string.len);
    text[string.len] = '\0';
    return true;
}

static bool is_wait_reasons(const struct search *search, uint64_t address)
{
    static const char first_reason[] = "GC assist marking";
    char text[sizeof first_reason];
    return go_wait_reason_text(search->host, address, 1, text, sizeof text) &&
           !strcmp(text, first_reason);
}

/* memstats has no type descriptor. The total is known by its neighbours, which are all written at
 * the end of a collection: last_gc_unix before it, then pause_ns, pause_end and numgc. */
static bool is_pause_total(const struct search *search, uint64_t address)
{
    uint64_t pause_ns = address + GO_WORD;
    uint64_t pause_end = pause_ns + PAUSE_HISTORY_BYTES;
    return is_referenced(search, address - GO_WORD) && is_referenced(search, pause_ns) &&
           is_referenced(search, pause_end) &&
           is_referenced(search, pause_end + PAUSE_HISTORY_BYTES);
}

enum attach_result go_globals_find(const struct language_host *host, const struct go_binary *binary,
                                   const struct go_layout *layout, struct go_globals *globals)
{
    struct search search = {.host = host, .binary = binary, .layout = layout};
    /* Asked first: if the first goroutine starts in between, the next test finds it. */
    bool starting = find_global(&search, "runtime.allgadd", is_empty_slice);
    globals->allgs = find_global(&search, "runtime.allgadd", is_allgs);
    if (!globals->allgs)
        return starting ? ATTACH_NOT_YET : ATTACH_UNSUPPORTED;
    globals->allm = find_global(&search, "runtime.mcommoninit", is_allm);
    globals->wait_reasons = find_global(&search, "runtime.goroutineheader", is_wait_reasons);
    if (!globals->wait_reasons)
        globals->wait_reasons = find_global(&search, "runtime.waitReason.String", is_wait_reasons);
    globals->pause_total = find_global(&search, "runtime.gcMarkTermination", is_pause_total);
    return globals->allm && globals->wait_reasons ? ATTACH_OK : ATTACH_UNSUPPORTED;
}
