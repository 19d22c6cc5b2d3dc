/* Works out which C library and language runtime a process uses: their futexes differ. */
#include "threadtop/base/text.h"
#include "threadtop/inspect/target.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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

static unsigned from_sections(const struct target *target)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/exe", target->pid, target->tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    unsigned runtime = 0;
    size_t names = 0;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names) == 0) {
        for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
            const char *name =
                gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
            ARRAY_EACH (sign, sections)
                runtime |= name && text_listed(sign->names, name) ? sign->runtime : 0;
        }
    }
    elf_end(elf);
    close(fd);
    return runtime;
}

unsigned target_runtime(struct target *target)
{
    nanos mapped_at = target->mapped_at;
    target_refresh(target);
    if (target->runtime && target->mapped_at == mapped_at)
        return target->runtime;
    if (!target->mappings.len)
        return 0;
    if (!target->runtime)
        target->runtime = RUNTIME_KNOWN | from_sections(target);
    VEC_EACH (mapping, target->mappings)
        ARRAY_EACH (sign, files)
            if (mapping->executable && text_listed(sign->names, basename(mapping->path)))
                target->runtime |= sign->runtime;
    /* A static program without glibc's note is most likely musl's, or has no C library at all. */
    if (!(target->runtime & (RUNTIME_GLIBC | RUNTIME_GO)))
        target->runtime |= RUNTIME_MUSL;
    return target->runtime;
}
