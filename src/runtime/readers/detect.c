/* Works out which C library and language runtime a process uses: their futexes differ. */
#include "threadtop/base/text.h"
#include "threadtop/os/target_files.h"
#include "threadtop/symbols/elf_image.h"

#include <string.h>
#include <unistd.h>

enum { MAX_NAMES_SIZE = 1 << 20, FIRST_PAGE = 4 << 10 };

struct sign {
    const char *names;
    enum runtime runtime;
};

static const struct sign files[] = {
    {"libc.so.6* libc-2.*", RUNTIME_GLIBC},
    {"ld-musl* libc.musl* libc.so", RUNTIME_MUSL},
    {"libjvm.so*", RUNTIME_JVM},
    {"python* libpython*", RUNTIME_PYTHON},
};

static const struct sign sections[] = {
    {".go.buildinfo .note.go.buildid", RUNTIME_GO},
    {".PyRuntime", RUNTIME_PYTHON},
    {".note.ABI-tag", RUNTIME_GLIBC},
};

static unsigned from_sections(int fd)
{
    unsigned runtime = 0;
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    size_t names = 0;
    GElf_Shdr header;
    Elf_Scn *table = elf_getshdrstrndx(elf, &names) == 0 ? elf_getscn(elf, names) : NULL;
    if (gelf_getshdr(table, &header) && header.sh_size <= MAX_NAMES_SIZE &&
        elf_inflated_size(table) <= MAX_NAMES_SIZE)
        for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
            ARRAY_EACH (sign, sections)
                if (text_listed(sign->names, elf_section_name(elf, section)))
                    runtime |= sign->runtime;
    elf_end(elf);
    return runtime;
}

/* Linkers put the notes in the first page of the executable, which is the lowest mapping. */
static unsigned from_loaded_notes(struct target *target)
{
    /* The type and the owner's name of .note.ABI-tag and of .note.go.buildid. */
    static const struct {
        char bytes[8];
        enum runtime runtime;
    } late_details[] = {{"\1\0\0\0GNU", RUNTIME_GLIBC}, {"\4\0\0\0Go\0", RUNTIME_GO}};
    char page[FIRST_PAGE];
    uint64_t start = target->mappings.at[0].start;
    size_t len = target_is_resident(target, start, sizeof page)
                     ? target_read(target, start, page, sizeof page)
                     : 0;
    unsigned runtime = 0;
    ARRAY_EACH (detail, late_details)
        if (len && memmem(page, len, detail->bytes, sizeof detail->bytes))
            runtime |= detail->runtime;
    return runtime;
}

static unsigned from_executable(struct target *target)
{
    struct opened_file file;
    target->runtime_recoveries = file_helper_recoveries();
    target_open_executable(target, COPY_SECTION_NAMES, MAX_NAMES_SIZE, &file);
    target->runtime_stalled = file.status == FILE_STALLED;
    if (file.status != FILE_OPENED)
        return from_loaded_notes(target);
    unsigned runtime = from_sections(file.fd);
    close(file.fd);
    return runtime;
}

unsigned target_runtime(struct target *target)
{
    nanos mapped_at = target->mapped_at;
    target_refresh(target);
    if (target->runtime_stalled && target->runtime_recoveries != file_helper_recoveries())
        target->runtime = 0;
    if (target->runtime && target->mapped_at == mapped_at)
        return target->runtime;
    if (!target->mappings.len)
        return 0;
    if (!target->runtime)
        target->runtime = RUNTIME_KNOWN | from_executable(target);
    VEC_EACH (mapping, target->mappings)
        ARRAY_EACH (sign, files)
            if (mapping->executable && text_listed(sign->names, basename(mapping->path)))
                target->runtime |= sign->runtime;
    /* A static program without glibc's note is most likely musl's, or has no C library at all. */
    if (!(target->runtime & (RUNTIME_GLIBC | RUNTIME_GO)))
        target->runtime |= RUNTIME_MUSL;
    return target->runtime;
}
