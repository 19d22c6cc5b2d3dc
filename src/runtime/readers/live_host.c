#include "live_host.h"

#include "threadtop/base/text.h"
#include "threadtop/os/descriptor.h"
#include "threadtop/runtime/rules.h"
#include "threadtop/symbols/source_line.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A file, and what to add to its own addresses to get those in the process. */
struct binary {
    struct module *module; /* NULL if there is none */
    uint64_t bias;
};

static size_t read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct live_host *live = context;
    return target_read(live->target, address, buffer, size);
}

static struct binary binary_of(const struct live_host *live, struct mapping *code)
{
    struct module *module = module_of(&live->readers->unwinder->modules, live->target, code);
    return (struct binary){module, module ? code->base - module->low : 0};
}

static struct mapping *find_code(const struct live_host *live, const char *modules)
{
    const struct target *target = live->target;
    char link[64], executable[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/task/%d/exe", target->pid, target->tid);
    if (!modules && readlink(link, executable, sizeof executable - 1) < 0)
        return NULL;
    VEC_EACH (mapping, target->mappings)
        if (mapping->executable && mapping->inode &&
            (modules ? text_listed(modules, basename(mapping->path))
                     : strcmp(mapping->path, executable) == 0))
            return mapping;
    return NULL;
}

static struct binary find_binary(const struct live_host *live, const char *modules)
{
    struct mapping *code = find_code(live, modules);
    return code ? binary_of(live, code) : (struct binary){0};
}

static const char *find_path(void *context, const char *modules)
{
    struct binary binary = find_binary(context, modules);
    return binary.module ? binary.module->path : NULL;
}

static enum abi find_abi(void *context, const char *modules)
{
    struct binary binary = find_binary(context, modules);
    const Elf64_Ehdr *header = binary.module ? elf64_getehdr(binary.module->image.elf) : NULL;
    int machine = header ? header->e_machine : EM_NONE;
    return machine == EM_X86_64 ? ABI_X86_64 : machine == EM_AARCH64 ? ABI_AARCH64 : ABI_OTHER;
}

static uint64_t find_symbol(void *context, const char *modules, const char *name)
{
    struct binary binary = find_binary(context, modules);
    const struct symbol *symbol = binary.module ? module_symbol_named(binary.module, name) : NULL;
    return symbol ? symbol->address + binary.bias : 0;
}

static const char *find_symbol_at(void *context, uint64_t address)
{
    const struct live_host *live = context;
    uint64_t bias = 0;
    struct module *module =
        module_of_variable(&live->readers->unwinder->modules, live->target, address, &bias);
    const struct symbol *symbol = module ? module_symbol(module, address - bias) : NULL;
    return symbol ? symbol->name : NULL;
}

static struct region region_of(struct binary binary, uint64_t address, uint64_t size, bool writable)
{
    struct region region = {.address = address + binary.bias, .size = size, .writable = writable};
    region.bytes = module_bytes(binary.module, address, &region.file_size);
    if (region.file_size > size)
        region.file_size = size;
    return region;
}

static bool find_section(void *context, const char *modules, const char *name,
                         struct region *region)
{
    struct binary binary = find_binary(context, modules);
    Elf_Scn *section = binary.module ? elf_section_named(binary.module->image.elf, name) : NULL;
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
        return false;
    *region = region_of(binary, header.sh_addr, header.sh_size, header.sh_flags & SHF_WRITE);
    return true;
}

static bool find_segment(void *context, const char *modules, size_t index, struct region *region)
{
    struct binary binary = find_binary(context, modules);
    GElf_Phdr header;
    size_t loaded = 0;
    for (int i = 0; binary.module && gelf_getphdr(binary.module->image.elf, i, &header); i++) {
        if (header.p_type == PT_LOAD && loaded++ == index) {
            *region = region_of(binary, header.p_vaddr, header.p_memsz, header.p_flags & PF_W);
            return true;
        }
    }
    return false;
}

static const struct frame *keep_frame(void *context, struct frame frame)
{
    const struct live_host *live = context;
    struct unwinder *unwinder = live->readers->unwinder;
    if (!shared_stacks_accepts_frames(unwinder->stacks))
        return NULL;
    const struct frame *known = shared_stacks_find_frame(unwinder->stacks, frame);
    if (known)
        return known;
    frame.key = 0; /* it may be a changed copy of a frame that has one */
    char source[MAX_SOURCE_LINE] = "";
    if (frame.file && *frame.file == '/' && frame.line > 0 && !stack_is_runtime(&frame)) {
        nanos began = clock_read(CLOCK_THREAD_CPUTIME_ID);
        source_line_read(live->target, frame.file, frame.line, source);
        unwinder->modules.loading += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    }
    frame.source = *source ? source : NULL;
    return shared_stacks_keep_frame(unwinder->stacks, frame);
}

static const struct stack *unwind_native(void *context, const struct snapshot *snapshot)
{
    const struct live_host *live = context;
    return unwind(live->readers->unwinder, live->target, snapshot, &(bool){false});
}

static struct frame_registers last_frame(void *context, const struct snapshot *snapshot)
{
    const struct live_host *live = context;
    return unwind_last_frame(live->readers->unwinder, live->target, snapshot);
}

static void describe_descriptor(void *context, int fd, bool writing, struct descriptor_info *info)
{
    const struct live_host *live = context;
    if (!live->readers->descriptors)
        live->readers->descriptors = NEW(struct descriptor_cache);
    struct descriptor descriptor = {.pid = live->target->pid,
                                    .tid = live->target->tid,
                                    .fd = fd,
                                    .writing = writing,
                                    .asked = live->target->used_at};
    descriptor_describe(live->readers->descriptors, descriptor, info);
}

static bool read_current_call(void *context, pid_t tid, struct call *call)
{
    const struct live_host *live = context;
    pid_t outer = target_nesting(live->target) > 1 ? target_thread(live->target, tid) : tid;
    return outer && target_call(live->target, outer, call);
}

static nanos read_clock(void *context)
{
    return clock_now();
}

void live_host_init(struct live_host *live, struct language_readers *readers, struct target *target)
{
    *live = (struct live_host){.host = {.memory = {.read = read_memory, .context = live},
                                        .stacks = readers->unwinder->stacks,
                                        .context = live,
                                        .path = find_path,
                                        .abi = find_abi,
                                        .symbol = find_symbol,
                                        .symbol_at = find_symbol_at,
                                        .section = find_section,
                                        .segment = find_segment,
                                        .keep_frame = keep_frame,
                                        .unwind = unwind_native,
                                        .last_frame = last_frame,
                                        .describe_descriptor = describe_descriptor,
                                        .current_call = read_current_call,
                                        .now = read_clock,
                                        .pid = target_inner_id(target, target->pid)},
                               .target = target,
                               .readers = readers};
}
