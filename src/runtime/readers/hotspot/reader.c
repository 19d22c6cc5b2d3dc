#include "reader.h"

#include "threadtop/evidence/sample.h"

#include <string.h>

enum {
    MAX_READS = 1 << 18, /* in one reading; enough for the list of the most threads */
    MAX_CACHE_BYTES = 8 << 20,
    MAX_SUBCLASSES = 4096,
};

/* No counter shows that an agent has redefined a class, which frees its old methods. */
#define CACHE_LIFETIME (30 * SECOND)

static void clear_caches(struct hotspot_reader *reader)
{
    code_cache_clear(&reader->code);
    metadata_clear(&reader->metadata);
}

static void forget_memory(struct jvm *jvm)
{
    block_cache_reset(&jvm->cache, &jvm->host->memory, MAX_READS);
    jvm->now = jvm->host->now(jvm->host->context);
}

/* Without the counter of unloaded classes, any collection may have unloaded some. */
static uint64_t read_unload_count(struct hotspot_reader *reader)
{
    struct jvm *jvm = &reader->jvm;
    if (reader->counters.unloaded_classes)
        return jvm_word(jvm, reader->counters.unloaded_classes);
    return jvm_u32(jvm, reader->heap.address + jvm->vm.heap_collections);
}

void hotspot_begin_reading(struct hotspot_reader *reader)
{
    struct jvm *jvm = &reader->jvm;
    forget_memory(jvm);
    threads_prune(&reader->threads);
    uint64_t unload_count = read_unload_count(reader);
    if (unload_count == reader->unload_count && jvm->now < reader->caches_expire &&
        reader->metadata.bytes + reader->code.bytes <= MAX_CACHE_BYTES)
        return;
    clear_caches(reader);
    reader->unload_count = unload_count;
    reader->caches_expire = jvm->now + CACHE_LIFETIME;
}

/* 0 if `class` has no direct subclass of that name. */
static uint64_t find_subclass(struct metadata *metadata, uint64_t class, const char *full_name)
{
    struct jvm *jvm = metadata->jvm;
    uint64_t at = class ? jvm_word(jvm, class + jvm->vm.class_subclass) : 0;
    for (int i = 0; at && i < MAX_SUBCLASSES; i++) {
        const struct java_class *subclass = metadata_class(metadata, at);
        if (!subclass)
            break;
        if (strcmp(subclass->full_name, full_name) == 0)
            return at;
        at = jvm_word(jvm, at + jvm->vm.class_sibling);
    }
    return 0;
}

static bool is_initialized(struct jvm *jvm, uint64_t class)
{
    return class && jvm_u8(jvm, class + jvm->vm.class_init_state) == jvm->vm.fully_initialized;
}

static enum attach_result read_layouts(struct hotspot_reader *reader, struct vm_tables *tables)
{
    struct jvm *jvm = &reader->jvm;
    enum attach_result result = vm_tables_read(tables, jvm->host, &jvm->cache);
    if (result != ATTACH_OK)
        return result;
    jvm->abi = jvm->host->abi(jvm->host->context, JVM_MODULES);
    if (jvm->abi == ABI_OTHER)
        return ATTACH_UNSUPPORTED;
    if (!vm_layout_read(&jvm->vm, tables, &jvm->cache))
        return jvm->vm.version_at && !jvm->vm.version ? ATTACH_NOT_YET : ATTACH_UNSUPPORTED;
    /* The JVM has set up its heap, its interpreter and its counters before it runs Java code. */
    uint64_t thread_class = jvm_word(jvm, jvm->vm.thread_class_at);
    if (!is_initialized(jvm, thread_class))
        return ATTACH_NOT_YET;
    if (!code_cache_init(&reader->code, &reader->metadata) ||
        !heap_init(&reader->heap, &reader->metadata, tables) ||
        !metadata_field(&reader->metadata, metadata_class(&reader->metadata, thread_class),
                        FIELD_EETOP))
        return ATTACH_UNSUPPORTED;
    perf_counters_find(&reader->counters, jvm);
    if (jvm->vm.version >= 21) {
        uint64_t base =
            find_subclass(&reader->metadata, thread_class, "java/lang/BaseVirtualThread");
        reader->virtual_thread_class =
            find_subclass(&reader->metadata, base, "java/lang/VirtualThread");
    }
    return ATTACH_OK;
}

enum attach_result hotspot_attach(const struct language_host *host, void **attached)
{
    struct hotspot_reader *reader = NEW(struct hotspot_reader);
    reader->jvm.host = host;
    reader->metadata.jvm = &reader->jvm;
    reader->threads.heap = &reader->heap;
    reader->lock_ids.threads = &reader->threads;
    forget_memory(&reader->jvm);
    struct vm_tables tables = {0};
    enum attach_result result = read_layouts(reader, &tables);
    vm_tables_free(&tables);
    if (result == ATTACH_OK)
        *attached = reader;
    else
        hotspot_detach(reader);
    return result;
}

void hotspot_detach(void *attached)
{
    struct hotspot_reader *reader = attached;
    clear_caches(reader);
    lock_ids_free(&reader->lock_ids);
    threads_free(&reader->threads);
    free(reader);
}

bool hotspot_read_process(void *attached, struct process_reading *reading)
{
    struct hotspot_reader *reader = attached;
    struct jvm *jvm = &reader->jvm;
    forget_memory(jvm);
    reading->sample.gc_pause = perf_counters_gc_pause(
        &reader->counters, jvm, reader->heap.collector == COLLECTOR_SHENANDOAH);
    /* The class is initialised when the first virtual thread is made. */
    if (is_initialized(jvm, reader->virtual_thread_class))
        reading->missing_sources |= MISSING_VIRTUAL_THREADS;
    return !jvm_torn(jvm);
}
