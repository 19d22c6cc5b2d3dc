#include "resources.h"

#include "threadtop/os/descriptor.h"

enum {
    MIN_LOOKUPS = 8, /* in a reading, however long they take */
    MAX_LOOKUPS = 256,
    FIRST_RATIONS = 10, /* every descriptor is new then */
    THOROUGH_RATIONS = 100,
    MAX_DESCRIPTORS = 1 << 16,
    MAX_SYMBOLS = 4096,
    MAX_SCANNED_BYTES = 1 << 20, /* of each of .data and .bss */
};
#define LOOKUP_TIME (2 * MILLISECOND) /* in a reading */
#define FIRST_RETRY SECOND            /* for a descriptor whose peer may yet be found */
#define LAST_RETRY (64 * SECOND)
#define HOLDER_SCAN_INTERVAL (10 * SECOND)

struct known_descriptor {
    uint64_t poll_desc;
    uint32_t sequence;
    nanos retry_at, retry_delay;
    struct resource resource;
    char *name, *peer_name;
};

static void free_descriptors(struct go_resources *resources)
{
    size_t cursor = 0;
    for (struct known_descriptor *known; (known = map_next(&resources->descriptors, &cursor));) {
        free(known->name);
        free(known->peer_name);
    }
    map_free_all(&resources->descriptors);
}

void go_resources_begin(struct go_resources *resources, nanos now, bool thorough)
{
    int usual = resources->rations ? 1 : FIRST_RATIONS;
    resources->rations = thorough ? THOROUGH_RATIONS : usual;
    resources->now = now;
    resources->lookups = 0;
    resources->lookup_time = 0;
    resources->unfinished = false;
    if (resources->descriptors.len > MAX_DESCRIPTORS)
        free_descriptors(resources);
    if (resources->symbols.len > MAX_SYMBOLS)
        map_free_all(&resources->symbols);
}

static bool may_look_up(const struct go_resources *resources)
{
    return resources->lookups < MIN_LOOKUPS ||
           (resources->lookups < MAX_LOOKUPS * resources->rations &&
            resources->lookup_time < LOOKUP_TIME * resources->rations);
}

static void replace_text(char **text, const char *value)
{
    free(*text);
    *text = *value ? mem_strdup(value) : NULL;
}

static void look_up(struct go_resources *resources, const struct go_wait_object *object,
                    struct known_descriptor *known)
{
    const struct language_host *host = resources->program->host;
    struct descriptor_info info = {0};
    nanos began = host->now(host->context);
    host->describe_descriptor(host->context, object->fd, object->writing, &info);
    resources->lookup_time += host->now(host->context) - began;
    resources->lookups++;

    replace_text(&known->name, info.name);
    replace_text(&known->peer_name, info.peer_name);
    known->resource = info.resource;
    known->resource.name = known->name;
    known->resource.peer.name = known->peer_name;
    known->resource.writing = object->writing;
    bool final = !info.unsettled && info.resource.kind != RESOURCE_NONE;
    known->retry_at = final ? NEVER : resources->now + known->retry_delay;
    if (known->retry_delay < LAST_RETRY)
        known->retry_delay *= 2;
}

const struct resource *go_descriptor_resource(struct go_resources *resources,
                                              const struct go_wait_object *object)
{
    uint64_t key = (uint64_t)object->fd << 1 | object->writing;
    struct known_descriptor *known = map_get(&resources->descriptors, key);
    bool current =
        known && known->poll_desc == object->address && known->sequence == object->fd_sequence;
    if ((!current || resources->now >= known->retry_at) && may_look_up(resources)) {
        if (!known) {
            known = NEW(struct known_descriptor);
            map_put(&resources->descriptors, key, known);
        }
        if (!current)
            known->retry_delay = FIRST_RETRY;
        known->poll_desc = object->address;
        known->sequence = object->fd_sequence;
        look_up(resources, object, known);
        current = true;
    }
    resources->unfinished |= !current;
    return current && known->resource.kind != RESOURCE_NONE ? &known->resource : NULL;
}

static const char *symbol_at(struct go_resources *resources, uint64_t address)
{
    const struct language_host *host = resources->program->host;
    char *name = map_get(&resources->symbols, address);
    if (!name) {
        const char *symbol = host->symbol_at(host->context, address);
        name = mem_strdup(symbol ? symbol : "");
        map_put(&resources->symbols, address, name);
    }
    return *name ? name : NULL;
}

/* Go's heap starts far above 4 GB. */
static bool may_be_object(const struct go_binary *binary, uint64_t value)
{
    return value > UINT32_MAX || go_range_has(binary->variables, value);
}

static void scan_holders(struct go_resources *resources, struct go_range range)
{
    const struct go_program *program = resources->program;
    uint64_t size = range.end - range.start;
    if (size > MAX_SCANNED_BYTES)
        size = MAX_SCANNED_BYTES;
    uint8_t *buffer = mem_zeroed(size + 1, 1);
    struct go_bytes copy = {.at = buffer,
                            .size = memory_read(&program->host->memory, range.start, buffer, size)};
    for (size_t offset = 0; offset < copy.size; offset += GO_WORD) {
        uint64_t value = go_u64(copy, offset);
        if (!may_be_object(&program->binary, value) || map_get(&resources->holders, value))
            continue;
        uint64_t *holder = NEW(uint64_t);
        *holder = range.start + offset;
        map_put(&resources->holders, value, holder);
    }
    free(buffer);
}

/* The name of a global that points to the object, or NULL. */
static const char *holder_name(struct go_resources *resources, uint64_t object)
{
    const struct go_program *program = resources->program;
    if (!symbol_at(resources, program->globals.allgs)) /* the binary is stripped */
        return NULL;
    if (resources->now >= resources->next_holder_scan) {
        map_free_all(&resources->holders);
        scan_holders(resources, program->binary.bss);
        scan_holders(resources, program->binary.data);
        resources->next_holder_scan = resources->now + HOLDER_SCAN_INTERVAL;
    }
    const uint64_t *holder = map_get(&resources->holders, object);
    if (!holder || go_read_word(program, *holder) != object)
        return NULL;
    return symbol_at(resources, *holder);
}

void go_name_object(struct go_resources *resources, struct resource *resource)
{
    bool is_static = go_range_has(resources->program->binary.variables, resource->address);
    const char *name = is_static ? symbol_at(resources, resource->address) : NULL;
    /* The compiler's name for what a global is initialised to point to. */
    if (name && strstr(name, "..stmp_"))
        name = NULL;
    /* A mutex on the heap is mostly a field, which a pointer to its struct would misname. */
    bool is_pointer = resource->kind == RESOURCE_CHANNEL || resource->kind == RESOURCE_CONDVAR;
    if (!name && (is_static || is_pointer))
        name = holder_name(resources, resource->address);
    resource->name = name;
    resource->on_heap = !name && !is_static;
}

void go_resources_free(struct go_resources *resources)
{
    free_descriptors(resources);
    map_free_all(&resources->symbols);
    map_free_all(&resources->holders);
}
