/* An ELF file that is mapped into memory, and what its compressed sections take once inflated.
 * libelf inflates no more than a section's header states, so that size is a safe bound. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

/* All zeros is a closed one. */
struct elf_image {
    Elf *elf;
    void *bytes;
    size_t size;
};

/* False if it is not an ELF file. The descriptor stays the caller's, and may be closed. */
bool elf_image_open(struct elf_image *image, int fd);
void elf_image_close(struct elf_image *image);

/* The bytes that the section takes once inflated; 0 if it is not compressed. */
uint64_t elf_inflated_size(Elf_Scn *section);
/* The same for all symbol and string tables, or any figure above `limit` if they take more. Check
 * this before anything that reads section names, since those too may be compressed. */
uint64_t elf_symbols_cost(Elf *elf, uint64_t limit);

/* "" if it has none. */
const char *elf_section_name(Elf *elf, Elf_Scn *section);
/* The first section of this name that has contents, or NULL. */
Elf_Scn *elf_section_named(Elf *elf, const char *name);
