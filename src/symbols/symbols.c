/* Names, lines and inlined calls for the addresses in a module. */
#include "package.h"
#include "threadtop/runtime/rules.h"
#include "threadtop/symbols/module.h"
#include "threadtop/symbols/source_line.h"

#include <demangle.h>
#include <dwarf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_NAME = 400,     /* templates make names of many kilobytes */
    MAX_NESTING = 64,   /* of debug entries */
    LINE_ROW_SIZE = 64, /* bytes that libdw keeps for each row of a line table, rounded up */
    MAX_OVERLAPPING_SYMBOLS = 8, /* searched backwards for one that contains an address */
};

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return a->address != b->address ? ORDER(a->address, b->address) : ORDER(b->rank, a->rank);
}

/* libdw's own look-up reads the whole table for each address. */
static void index_symbols(struct module *module)
{
    nanos began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    module->has_symbols = true;
    for (int i = 1, count = dwfl_module_getsymtab(module->handle); i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address = 0;
        const char *name =
            dwfl_module_getsym_info(module->handle, i, &entry, &address, NULL, NULL, NULL);
        if (!name || !*name || !entry.st_size || entry.st_shndx == SHN_UNDEF ||
            GELF_ST_TYPE(entry.st_info) == STT_TLS)
            continue;
        /* Among aliases prefer fewer leading underscores, then the shorter name: pthread_mutex_lock
         * to __pthread_mutex_lock, and free to cfree. */
        int rank = (int)strspn(name, "_") * 64 + (int)strnlen(name, 63);
        VEC_PUSH(
            module->symbols,
            (struct symbol){.address = address, .size = entry.st_size, .name = name, .rank = rank});
    }
    VEC_SORT(module->symbols, compare_symbols);
    module->set->loading += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
}

/* How many entries of a sorted array start at or before `address`, which is their first member. */
static size_t count_up_to(const void *entries, size_t count, size_t size, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (*(const uint64_t *)((const char *)entries + middle * size) > address)
            count = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct symbol *module_symbol(struct module *module, uint64_t address)
{
    if (!module->has_symbols)
        index_symbols(module);
    const struct symbol *all = module->symbols.at;
    size_t end = count_up_to(all, module->symbols.len, sizeof *all, address);
    for (size_t i = end; i-- > 0 && end - i <= MAX_OVERLAPPING_SYMBOLS;)
        if (address - all[i].address < all[i].size)
            return &all[i];
    return NULL;
}

const struct symbol *module_symbol_named(struct module *module, const char *name)
{
    if (!module->has_symbols)
        index_symbols(module);
    size_t len = strlen(name);
    VEC_EACH (symbol, module->symbols)
        if (strncmp(symbol->name, name, len) == 0 &&
            (!symbol->name[len] || symbol->name[len] == '@'))
            return symbol;
    return NULL;
}

char *module_demangle(const char *name)
{
    static const char *const suffixes[] = {"@",          ".llvm.", ".isra.", ".constprop.",
                                           ".lto_priv.", ".part.", ".cold"};
    char *plain = mem_strdup(name);
    ARRAY_EACH (suffix, suffixes) {
        char *at = strstr(plain, *suffix);
        if (at && at > plain)
            *at = '\0';
    }
    /* A function's static variable is numbered: "lock.0". */
    char *dot = strchr(plain, '.');
    if (dot && dot > plain && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
        *dot = '\0';
    char *demangled = cplus_demangle(plain, DMGL_AUTO);
    if (demangled) {
        free(plain);
        plain = demangled;
    }
    plain[strnlen(plain, MAX_NAME)] = '\0';
    return plain;
}

static int compare_ranges(const void *a, const void *b)
{
    return ORDER(((const struct unit_range *)a)->low, ((const struct unit_range *)b)->low);
}

/* libdw's own index comes from .debug_aranges, which clang leaves out. */
static void index_units(struct module *module)
{
    module->has_units = true;
    if (stack_is_runtime_module(module->name))
        return;
    Dwarf *dwarf = module_dwarf(module);
    nanos began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    Dwarf_Die unit;
    /* Never ask for a unit's sub-DIE: libdw would open the .dwo or .dwp file that it names. */
    for (Dwarf_CU *at = NULL; dwarf && !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL);) {
        Dwarf_Addr base = 0, low = 0, high = 0;
        for (ptrdiff_t next = 0;
             unit.addr && (next = dwarf_ranges(&unit, next, &base, &low, &high)) > 0;)
            if (low && low < high) /* code that the linker dropped is at 0 */
                VEC_PUSH(module->units,
                         (struct unit_range){.low = low, .high = high, .unit = unit});
    }
    VEC_SORT(module->units, compare_ranges);
    module->set->loading += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
}

/* Finds the child that holds `address`, also within namespaces and classes. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by `depth` */
static bool find_scope(Dwarf_Die *parent, uint64_t address, int depth, Dwarf_Die *scope)
{
    Dwarf_Die child;
    if (depth > MAX_NESTING || dwarf_child(parent, &child))
        return false;
    do {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
             tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
        if ((tag == DW_TAG_namespace || tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
            find_scope(&child, address, depth + 1, scope))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

/* The inlined calls that hold `address`, outermost first. */
static size_t find_inlined(Dwarf_Die unit, uint64_t address, Dwarf_Die *calls)
{
    size_t count = 0;
    Dwarf_Die scope = unit;
    for (int depth = 0;
         depth < MAX_NESTING && count < MAX_INLINED - 1 && find_scope(&scope, address, 0, &scope);
         depth++)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            calls[count++] = scope;
    return count;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

/* `frame` has a mangled name, and a path that may be relative to `directory`. */
static const struct frame *intern_frame(const struct module *module, const char *directory,
                                        struct shared_stacks *stacks, struct frame frame)
{
    char path[PATH_MAX], source[MAX_SOURCE_LINE] = "";
    char *function = frame.function ? module_demangle(frame.function) : NULL;
    frame.function = function;
    if (frame.file && *frame.file != '/' && directory) {
        snprintf(path, sizeof path, "%s/%s", directory, frame.file);
        frame.file = path;
    }
    if (frame.file && frame.line && !stack_is_runtime_file(frame.file))
        source_line_read(module->target, frame.file, frame.line, source);
    frame.source = *source ? source : NULL;
    const struct frame *kept = shared_stacks_keep_frame(stacks, frame);
    free(function);
    return kept;
}

/* libdw reads a unit's line table on first use and keeps it, and only then is its size known. So
 * one table can exceed the limit, and none is loaded after it. */
static bool load_lines(struct module *module, Dwarf_Die *unit)
{
    uint64_t key = dwarf_dieoffset(unit);
    if (map_get(&module->line_tables, key))
        return true;
    Dwarf_Lines *lines = NULL;
    size_t count = 0;
    nanos began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool loaded =
        module_reserve(module, 1, MAX_DWARF_MEMORY) && dwarf_getsrclines(unit, &lines, &count) == 0;
    module->set->loading += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    if (!loaded)
        return false;
    module_reserve(module, count * LINE_ROW_SIZE, UINT64_MAX);
    map_put(&module->line_tables, key, module);
    return true;
}

static bool find_unit(struct module *module, uint64_t address, Dwarf_Die *unit)
{
    if (!module->has_units)
        index_units(module);
    size_t before =
        count_up_to(module->units.at, module->units.len, sizeof *module->units.at, address);
    if (!before || address >= module->units.at[before - 1].high)
        return false;
    *unit = module->units.at[before - 1].unit;
    return load_lines(module, unit);
}

/* Of a unit built with -gsplit-dwarf the file has only a skeleton, with lines but no functions. */
static bool describes_inlining(const struct module *module, Dwarf_Die *unit)
{
    return !module->lacks_dwz && dwarf_haschildren(unit) > 0;
}

/* Where inlined calls are not known, the line may be of another function, and a line in a system
 * header would make the whole frame look like library code. So accept only the function's own
 * file. */
static bool is_own_file(Dwarf_Die *unit, const struct symbol *symbol, const char *file)
{
    const char *first =
        symbol ? dwarf_linesrc(dwarf_getsrc_die(unit, symbol->address), NULL, NULL) : NULL;
    return file && first && strcmp(file, first) == 0 && !stack_is_runtime_file(file);
}

size_t module_frames(struct module *module, uint64_t address, bool whole_function,
                     struct shared_stacks *stacks, const struct frame *frames[MAX_INLINED])
{
    const struct symbol *symbol = module_symbol(module, address);
    struct frame frame = {.module = module->name, .offset = address};
    const char *directory = NULL;
    size_t count = 0;

    Dwarf_Die unit, calls[MAX_INLINED];
    if (find_unit(module, address, &unit)) {
        directory = text_attribute(&unit, DW_AT_comp_dir);
        Dwarf_Line *line = dwarf_getsrc_die(&unit, address);
        frame.file = dwarf_linesrc(line, NULL, NULL);
        bool has_calls = describes_inlining(module, &unit);
        if (!has_calls && !is_own_file(&unit, symbol, frame.file))
            frame.file = NULL;
        if (frame.file && !whole_function)
            dwarf_lineno(line, &frame.line);
        Dwarf_Files *files = NULL;
        dwarf_getsrcfiles(&unit, &files, NULL);
        /* Each inlined call is a frame, and gives the file and line for the next frame. */
        for (size_t i = has_calls ? find_inlined(unit, address, calls) : 0; i-- > 0;) {
            const char *linkage = text_attribute(&calls[i], DW_AT_linkage_name);
            frame.function = linkage ? linkage : text_attribute(&calls[i], DW_AT_name);
            frame.inlined = true;
            frames[count++] = intern_frame(module, directory, stacks, frame);
            frame.file =
                dwarf_filesrc(files, number_attribute(&calls[i], DW_AT_call_file), NULL, NULL);
            frame.line = (int)(number_attribute(&calls[i], DW_AT_call_line) & INT_MAX);
        }
    }
    frame.function = symbol ? symbol->name : NULL;
    frame.package = symbol ? NULL : module_package(module);
    frame.inlined = false;
    frames[count++] = intern_frame(module, directory, stacks, frame);
    return count;
}
