#include "package.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

#define DEBIAN_DWZ_DIR "/usr/lib/debug/.dwz/"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-._"

enum { MAX_NAME = 80, MAX_SECTION = 4096 };

/* NULL if it is absent, compressed or too large. */
static const Elf_Data *small_section(const struct module *module, const char *name)
{
    Elf_Scn *section = elf_section_named(module->image.elf, name);
    const Elf_Data *data =
        section && !elf_inflated_size(section) ? elf_rawdata(section, NULL) : NULL;
    return data && data->d_buf && data->d_size <= MAX_SECTION ? data : NULL;
}

/* The user may paste the name into a shell, so anything but a plain name is refused. */
static const char *keep_name(struct module *module, const char *name, size_t len,
                             const char *suffix)
{
    char text[MAX_NAME + sizeof DEBUG_PACKAGE_SUFFIX];
    if (!len || len > MAX_NAME || *name == '-' || strspn(name, NAME_CHARACTERS) < len)
        return NULL;
    snprintf(text, sizeof text, "%.*s%s", (int)len, name, suffix);
    return strings_keep(&module->set->names, text);
}

/* Debian's dh_dwz links the files of a package to DEBIAN_DWZ_DIR/TRIPLET/PACKAGE.debug. */
static const char *from_dwz_link(struct module *module)
{
    const Elf_Data *data = small_section(module, ".gnu_debugaltlink");
    if (!data || !memchr(data->d_buf, '\0', data->d_size))
        return NULL;
    const char *path = data->d_buf, *name = basename(path), *extension = strrchr(name, '.');
    if (strncmp(path, DEBIAN_DWZ_DIR, strlen(DEBIAN_DWZ_DIR)) != 0 ||
        name == path + strlen(DEBIAN_DWZ_DIR) || !extension || strcmp(extension, ".debug") != 0)
        return NULL;
    return keep_name(module, name, (size_t)(extension - name), DEBUG_PACKAGE_SUFFIX);
}

/* The note's owner is "FDO", and its content is JSON. It names the source package. */
static const char *from_package_note(struct module *module)
{
    const size_t header = sizeof(Elf32_Nhdr) + sizeof "FDO";
    const Elf_Data *data = small_section(module, ".note.package");
    if (!data || data->d_size <= header)
        return NULL;
    const char *text = (const char *)data->d_buf + header;
    json_t *note = json_loadb(text, strnlen(text, data->d_size - header), 0, NULL);
    const char *name = json_string_value(json_object_get(note, "name"));
    const char *kept = name ? keep_name(module, name, strlen(name), "") : NULL;
    json_decref(note);
    return kept;
}

const char *module_package(struct module *module)
{
    if (!module->package_searched) {
        module->package_searched = true;
        const char *exact = from_dwz_link(module);
        module->package = exact ? exact : from_package_note(module);
    }
    return module->package;
}
