#include "lock_names.h"

#include "code.h"
#include "dicts.h"
#include "objects.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { SEARCHED_FRAMES = 2, MAX_NAMED_LOCKS = 4096, PART_SIZE = NAME_SIZE / 2 };

/* All waiters must give one name, whichever frames they have. So it is kept for as long as its
 * variable holds the lock. */
struct lock_name {
    uint64_t slot; /* of that variable; 0 if none was found */
    char text[NAME_SIZE];
};

/* A dictionary's key may be the program's data, unless the code itself names it. */
static bool is_named_by_code(struct py_reader *reader, const struct py_link *link, uint64_t key)
{
    uint64_t names = py_link_names(reader, link);
    size_t count = py_tuple_length(reader, names);
    for (size_t i = 0; i < count; i++)
        if (py_tuple_item(reader, names, i) == key)
            return true;
    return false;
}

/* Returns the slot that holds the lock, and its key as `text`; or 0. */
static uint64_t search_entries(struct py_reader *reader, const struct py_link *link,
                               struct py_entries entries, uint64_t lock, char *text, size_t size)
{
    for (size_t i = 0; i < entries.count; i++) {
        uint64_t slot = py_entry_slot(&entries, i);
        if (py_word(reader, slot) != lock)
            continue;
        uint64_t key = py_entry_key(reader, &entries, i);
        if (is_named_by_code(reader, link, key) && py_string(reader, key, text, size))
            return slot;
    }
    return 0;
}

/* It looks in the first argument, which is a method's `self`, and then in the module. */
static struct lock_name search_frame(struct py_reader *reader, const struct py_link *link,
                                     uint64_t lock)
{
    struct lock_name name = {0};
    char type[PART_SIZE], attribute[PART_SIZE];
    bool has_locals = py_int(reader, link->code + reader->layout.code.local_count) > 0;
    uint64_t self = has_locals ? py_local(reader, link, 0) : 0;
    if (self && py_type_name(reader, self, type, sizeof type))
        name.slot = search_entries(reader, link, py_instance_entries(reader, self), lock, attribute,
                                   sizeof attribute);
    if (name.slot) {
        snprintf(name.text, sizeof name.text, "%s.%s", type, attribute);
        return name;
    }
    uint64_t globals = py_word(reader, link->address + reader->layout.frame.globals);
    name.slot = search_entries(reader, link, py_dict_entries(reader, globals), lock, name.text,
                               sizeof name.text);
    return name;
}

static const struct lock_name *find_name(struct py_reader *reader, const struct py_chain *chain,
                                         uint64_t lock)
{
    struct lock_name *name = map_get(&reader->lock_names, lock);
    if (name && (!name->slot || py_word(reader, name->slot) == lock))
        return name;
    if (!name) {
        if (reader->lock_names.len >= MAX_NAMED_LOCKS)
            map_free_all(&reader->lock_names);
        name = NEW(struct lock_name);
        map_put(&reader->lock_names, lock, name);
    }
    name->slot = 0;
    for (size_t i = 0; !name->slot && i < chain->depth && i < SEARCHED_FRAMES; i++)
        *name = search_frame(reader, &chain->links[i], lock);
    return name;
}

void py_name_lock(struct py_reader *reader, const struct py_chain *chain, uint64_t lock,
                  const char *type, char name[NAME_SIZE])
{
    enum { ALIGNMENT_BITS = 4 };
    bool failed = reader->memory.failed;
    const struct lock_name *found = find_name(reader, chain, lock);
    reader->memory.failed = failed;
    if (found->slot)
        memcpy(name, found->text, NAME_SIZE);
    else
        snprintf(name, NAME_SIZE, "%s@%04" PRIx16, type, (uint16_t)(lock >> ALIGNMENT_BITS));
}
