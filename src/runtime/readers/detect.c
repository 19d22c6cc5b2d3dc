#include "threadtop/runtime/detect.h"

#include "runtime_ops.h"
#include "threadtop/base/text.h"
#include "threadtop/os/target_files.h"
#include "threadtop/symbols/elf_image.h"

#include <string.h>
#include <unistd.h>

enum { MAX_NAMES_SIZE = 1 << 20, FIRST_PAGE = 4 << 10 };

#define RUNTIME(name) &name##_ops,
static const struct runtime_ops *const all_runtimes[] = {
#include "runtimes.def"
};
#undef RUNTIME
enum { RUNTIMES = ARRAY_LEN(all_runtimes) };

/* What is kept of a process between calls. */
struct detection {
    bool detected[RUNTIMES]; /* indexed like all_runtimes */
    const struct runtime_ops *present[RUNTIMES];
    size_t present_count;    /* 0 before the first search */
    nanos mapped_at;         /* of the mappings that were last searched */
    bool executable_stalled; /* its file system did not answer */
    unsigned recoveries;     /* file_helper_recoveries() at that time */
};

/* False if the file has no names of sections. */
static bool search_sections(struct detection *detection, int fd)
{
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    size_t names = 0;
    GElf_Shdr header;
    Elf_Scn *table = elf_getshdrstrndx(elf, &names) == 0 ? elf_getscn(elf, names) : NULL;
    bool has_names = names && gelf_getshdr(table, &header) && header.sh_size <= MAX_NAMES_SIZE &&
                     elf_inflated_size(table) <= MAX_NAMES_SIZE;
    if (has_names)
        for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
            for (size_t i = 0; i < RUNTIMES; i++)
                if (all_runtimes[i]->sections &&
                    text_listed(all_runtimes[i]->sections, elf_section_name(elf, section)))
                    detection->detected[i] = true;
    elf_end(elf);
    return has_names;
}

/* Linkers put the notes in the first page of the executable, which is the lowest mapping. */
static void search_loaded_notes(struct detection *detection, struct target *target)
{
    char page[FIRST_PAGE];
    uint64_t start = target->mappings.at[0].start;
    if (!target_is_resident(target, start, sizeof page))
        return;
    size_t len = target_read(target, start, page, sizeof page);
    for (size_t i = 0; i < RUNTIMES; i++) {
        struct note_tag note = all_runtimes[i]->note;
        if (note.type && memmem(page, len, &note, sizeof note))
            detection->detected[i] = true;
    }
}

static void search_executable(struct detection *detection, struct target *target)
{
    struct opened_file file;
    detection->recoveries = file_helper_recoveries();
    target_open_executable(target, COPY_SECTION_NAMES, MAX_NAMES_SIZE, &file);
    detection->executable_stalled = file.status == FILE_STALLED;
    bool opened = file.status == FILE_OPENED;
    if (!opened || !search_sections(detection, file.fd))
        search_loaded_notes(detection, target);
    if (opened)
        close(file.fd);
}

static void search_mappings(struct detection *detection, const struct target *target)
{
    VEC_EACH (mapping, target->mappings)
        for (size_t i = 0; mapping->executable && i < RUNTIMES; i++)
            if (all_runtimes[i]->modules &&
                text_listed(all_runtimes[i]->modules, basename(mapping->path)))
                detection->detected[i] = true;
    detection->mapped_at = target->mapped_at;
}

static void list_present(struct detection *detection)
{
    bool has_thread_library = false;
    for (size_t i = 0; i < RUNTIMES; i++)
        has_thread_library |= detection->detected[i] && all_runtimes[i]->is_thread_library;
    detection->present_count = 0;
    for (size_t i = 0; i < RUNTIMES; i++) {
        enum assumption assume = all_runtimes[i]->assume;
        if (detection->detected[i] || assume == ASSUME_ALWAYS ||
            (assume == ASSUME_WITHOUT_THREAD_LIBRARY && !has_thread_library))
            detection->present[detection->present_count++] = all_runtimes[i];
    }
}

struct runtime_set runtimes_detect(struct target *target)
{
    target_refresh(target);
    if (!target->mappings.len)
        return (struct runtime_set){0};
    if (!target->user_data)
        target->user_data = NEW(struct detection);
    struct detection *detection = target->user_data;
    if (detection->executable_stalled && detection->recoveries != file_helper_recoveries())
        *detection = (struct detection){0};

    bool first = !detection->present_count;
    if (first)
        search_executable(detection, target);
    if (first || detection->mapped_at != target->mapped_at) {
        search_mappings(detection, target);
        list_present(detection);
    }
    return (struct runtime_set){.at = detection->present, .len = detection->present_count};
}
