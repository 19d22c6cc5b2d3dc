#include "heap.h"

#include "encodings.h"

#include <string.h>

enum {
    HEADER_CLASS = 8, /* after the mark word, unless headers are compact */
    MARK_TAG = 0x3,
    MARK_FORWARDED = 0x3, /* the rest of the mark word is the object's new address */
    MAX_SHIFT = 63,
    CODER_UTF16 = 1,
    MAX_STRING_BYTES = 2 * MAX_THREAD_NAME,
};

bool heap_init(struct heap *heap, struct metadata *metadata, const struct vm_tables *tables)
{
    struct jvm *jvm = metadata->jvm;
    const struct vm_layout *vm = &jvm->vm;
    *heap = (struct heap){
        .metadata = metadata,
        .jvm = jvm,
        .address = jvm_word(jvm, vm->heap_at),
        .narrow_oops = vm_flag_is_on(vm, &jvm->cache, "UseCompressedOops"),
        .narrow_classes = vm_flag_is_on(vm, &jvm->cache, "UseCompressedClassPointers"),
        .compact_headers = vm_flag_is_on(vm, &jvm->cache, "UseCompactObjectHeaders"),
        .oop_base = jvm_word(jvm, vm->oop_base_at),
        .oop_shift = jvm_u32(jvm, vm->oop_shift_at),
        .class_base = jvm_word(jvm, vm->class_base_at),
        .class_shift = jvm_u32(jvm, vm->class_shift_at),
        .mirror_class_offset = jvm_u32(jvm, vm->mirror_class_offset_at),
    };
    if (!heap->narrow_classes)
        heap->class_shift = 0; /* the JVM may then leave it at -1 */
    if (vm_flag_is_on(vm, &jvm->cache, "UseShenandoahGC"))
        heap->collector = COLLECTOR_SHENANDOAH;
    if (vm_flag_is_on(vm, &jvm->cache, "UseZGC")) {
        heap->collector = COLLECTOR_Z;
        /* Each architecture colours its pointers in its own way. */
        if (jvm->abi != ABI_X86_64 || !zgc_init(&heap->zgc, jvm, tables, heap->address))
            return false;
    }
    /* Some vendors have added compact headers of another layout to earlier versions. */
    if (heap->compact_headers && !vm->mark_class_shift)
        return false;
    return jvm_check(jvm, heap->oop_shift <= MAX_SHIFT && heap->class_shift <= MAX_SHIFT &&
                              vm->mark_class_shift <= MAX_SHIFT);
}

static bool read_epoch(struct heap *heap, uint64_t *epoch)
{
    struct jvm *jvm = heap->jvm;
    *epoch = jvm_u32(jvm, heap->address + jvm->vm.heap_collections);
    bool in_pause = jvm_u8(jvm, heap->address + jvm->vm.heap_in_pause);
    /* ZGC changes the colour of good pointers when it begins to move objects. */
    if (heap->collector == COLLECTOR_Z)
        *epoch = hash_number(*epoch, jvm_word(jvm, heap->zgc.good_mask_at));
    return !in_pause && !jvm_torn(jvm);
}

bool heap_begin(struct heap *heap)
{
    return read_epoch(heap, &heap->epoch);
}

bool heap_end(struct heap *heap)
{
    uint64_t epoch;
    block_cache_flush(&heap->jvm->cache);
    return read_epoch(heap, &epoch) && epoch == heap->epoch;
}

static uint64_t resolve(struct heap *heap, uint64_t pointer)
{
    if (heap->collector == COLLECTOR_Z)
        return zgc_resolve(&heap->zgc, heap->jvm, pointer);
    if (heap->collector != COLLECTOR_SHENANDOAH || !pointer)
        return pointer;
    uint64_t mark = jvm_word(heap->jvm, pointer);
    return (mark & MARK_TAG) == MARK_FORWARDED && mark > MARK_TAG ? mark - MARK_FORWARDED : pointer;
}

uint64_t heap_thread_root(struct heap *heap, uint64_t thread, uint64_t address)
{
    uint64_t pointer = jvm_word(heap->jvm, address);
    if (heap->collector == COLLECTOR_Z)
        return zgc_resolve_in_thread(&heap->zgc, heap->jvm, thread, pointer);
    return resolve(heap, pointer);
}

uint64_t heap_handle(struct heap *heap, uint64_t address)
{
    if (heap->jvm->vm.version >= 17)
        address = jvm_word(heap->jvm, address);
    return address ? resolve(heap, jvm_word(heap->jvm, address)) : 0;
}

uint64_t heap_reference(struct heap *heap, uint64_t address)
{
    if (!heap->narrow_oops)
        return resolve(heap, jvm_word(heap->jvm, address));
    uint64_t narrow = jvm_u32(heap->jvm, address);
    return narrow ? resolve(heap, heap->oop_base + (narrow << heap->oop_shift)) : 0;
}

uint64_t heap_position(const struct heap *heap, uint64_t object)
{
    if (heap->collector != COLLECTOR_Z || !object)
        return object;
    return (object & heap->zgc.offset_mask) + heap->zgc.offset_mask + 1;
}

static uint64_t class_address(struct heap *heap, uint64_t object)
{
    struct jvm *jvm = heap->jvm;
    if (!heap->narrow_classes)
        return jvm_word(jvm, object + HEADER_CLASS);
    uint64_t narrow = heap->compact_headers ? jvm_word(jvm, object) >> jvm->vm.mark_class_shift
                                            : jvm_u32(jvm, object + HEADER_CLASS);
    return heap->class_base + (narrow << heap->class_shift);
}

bool heap_still_has(struct heap *heap, uint64_t object, uint64_t class)
{
    if (jvm_torn(heap->jvm))
        return false;
    bool found = (jvm_word(heap->jvm, object) & MARK_TAG) != MARK_FORWARDED &&
                 class_address(heap, object) == class;
    return !jvm_recover(heap->jvm) && found;
}

struct java_class *object_class(struct heap *heap, uint64_t object)
{
    if (!jvm_check(heap->jvm, object && object % WORD == 0))
        return NULL;
    return metadata_class(heap->metadata, class_address(heap, object));
}

uint64_t object_field_address(struct heap *heap, uint64_t object, enum java_field field)
{
    struct java_class *class = object_class(heap, object);
    uint32_t offset = class ? metadata_field(heap->metadata, class, field) : 0;
    return offset ? object + offset : 0;
}

uint64_t object_field(struct heap *heap, uint64_t object, enum java_field field)
{
    return heap_reference(heap, object_field_address(heap, object, field));
}

static uint64_t header_size(const struct heap *heap)
{
    if (heap->compact_headers)
        return HEADER_CLASS;
    return HEADER_CLASS + (heap->narrow_classes ? sizeof(uint32_t) : WORD);
}

void object_string(struct heap *heap, uint64_t string, char *text, size_t size)
{
    struct jvm *jvm = heap->jvm;
    *text = '\0';
    jvm_check(jvm, class_extends(object_class(heap, string), "java/lang/String"));
    bool utf16 = jvm_u8(jvm, object_field_address(heap, string, FIELD_CODER)) == CODER_UTF16;
    uint64_t array = object_field(heap, string, FIELD_VALUE);
    if (!jvm_check(jvm, class_extends(object_class(heap, array), "[B")))
        return;
    uint64_t length_at = array + header_size(heap), data = length_at + sizeof(uint32_t);
    if (jvm->vm.version < 25)
        data = (data + WORD - 1) / WORD * WORD;
    uint8_t bytes[MAX_STRING_BYTES];
    size_t len = jvm_u32(jvm, length_at);
    if (len > sizeof bytes)
        len = sizeof bytes;
    if (block_cache_read(&jvm->cache, data, bytes, len))
        java_string_to_utf8(bytes, len, utf16, text, size);
}

struct java_class *object_mirrored_class(struct heap *heap, uint64_t mirror)
{
    uint64_t address = jvm_word(heap->jvm, mirror + heap->mirror_class_offset);
    return address ? metadata_class(heap->metadata, address) : NULL;
}
