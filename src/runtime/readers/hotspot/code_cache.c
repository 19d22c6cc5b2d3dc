#include "code_cache.h"

#include "encodings.h"

#include <string.h>

enum {
    MIN_SEGMENT_SHIFT = 4,
    MAX_SEGMENT_SHIFT = 12,
    FREE_SEGMENT = 255,
    MAX_SEGMENT_HOPS = 1024,
    MAX_FRAME_WORDS = 1 << 16,
    MAX_PC_DESCS = 1 << 15,
    MAX_INLINING = 64,
    SCOPE_HEADER_BYTES = 15, /* three numbers of UNSIGNED5 */
    ENTRY_OVERHEAD = 64,     /* bytes, for an entry's slot in a map */
};

/* Code that is on a stack is not freed. To replace it, the JVM must discard it, see that no stack
 * has it, free it, and compile again. So a blob is checked only this often. */
#define RECHECK_PERIOD (50 * MILLISECOND)

/* HotSpot's PcDesc. */
struct pc_desc {
    int32_t pc_offset;
    uint32_t scope_offset; /* 0 for none */
    uint32_t objects_offset, flags;
};

static bool read_heap(struct jvm *jvm, uint64_t address, struct code_heap *heap)
{
    const struct vm_layout *vm = &jvm->vm;
    *heap = (struct code_heap){
        .start = jvm_word(jvm, address + vm->code_heap_memory + vm->space_low),
        .end = jvm_word(jvm, address + vm->code_heap_memory + vm->space_high),
        .segment_map = jvm_word(jvm, address + vm->code_heap_segment_map + vm->space_low),
        .segment_shift = jvm_u32(jvm, address + vm->code_heap_segment_shift),
    };
    return heap->segment_shift >= MIN_SEGMENT_SHIFT && heap->segment_shift <= MAX_SEGMENT_SHIFT;
}

bool code_cache_init(struct code_cache *code, struct metadata *metadata)
{
    struct jvm *jvm = metadata->jvm;
    code->metadata = metadata;
    uint64_t queue = jvm_word(jvm, jvm->vm.interpreter_at);
    code->interpreter = jvm_word(jvm, queue + jvm->vm.stub_queue_buffer);
    code->interpreter_end = code->interpreter + jvm_u32(jvm, queue + jvm->vm.stub_queue_limit);
    code->call_stub_return = jvm_word(jvm, jvm->vm.call_stub_return_at);

    uint64_t array = jvm_word(jvm, jvm->vm.code_heaps_at);
    uint64_t heaps = jvm_word(jvm, array + jvm->vm.array_data);
    size_t count = jvm_u32(jvm, array + jvm->vm.array_length);
    if (count > MAX_CODE_HEAPS)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!read_heap(jvm, jvm_word(jvm, heaps + i * WORD), &code->heaps[i]))
            return false;
    code->heap_count = count;
    return !jvm_torn(jvm) && code_cache_contains(code, code->call_stub_return);
}

void code_cache_clear(struct code_cache *code)
{
    map_free(&code->blobs);
    map_free(&code->blobs_by_segment);
    map_free(&code->scopes);
    arena_free(&code->arena);
    code->bytes = 0;
}

static void *allocate(struct code_cache *code, size_t size)
{
    code->bytes += size + ENTRY_OVERHEAD;
    return arena_zeroed(&code->arena, size);
}

static const struct code_heap *heap_of(const struct code_cache *code, uint64_t pc)
{
    for (size_t i = 0; i < code->heap_count; i++)
        if (code->heaps[i].start <= pc && pc < code->heaps[i].end)
            return &code->heaps[i];
    return NULL;
}

bool code_cache_contains(const struct code_cache *code, uint64_t pc)
{
    return heap_of(code, pc);
}

bool code_cache_is_interpreter(const struct code_cache *code, uint64_t pc)
{
    return code->interpreter <= pc && pc < code->interpreter_end;
}

/* Each byte of the segment map says how far to step back towards the block's first segment. */
static uint64_t find_blob(struct jvm *jvm, const struct code_heap *heap, uint64_t pc)
{
    uint64_t segment = (pc - heap->start) >> heap->segment_shift;
    for (int hops = 0; hops < MAX_SEGMENT_HOPS; hops++) {
        uint8_t step = jvm_u8(jvm, heap->segment_map + segment);
        if (step == FREE_SEGMENT || step > segment || jvm_torn(jvm))
            break;
        if (!step)
            return heap->start + (segment << heap->segment_shift) + jvm->vm.block_size;
        segment -= step;
    }
    return 0;
}

static bool is_allocated(struct jvm *jvm, uint64_t blob)
{
    return jvm_u8(jvm, blob - jvm->vm.block_size + jvm->vm.block_used);
}

static enum blob_kind read_kind(struct jvm *jvm, uint64_t blob)
{
    char name[sizeof "native nmethod"];
    block_cache_read(&jvm->cache, jvm_word(jvm, blob + jvm->vm.blob_name), name, sizeof name);
    if (memcmp(name, "nmethod", sizeof "nmethod") == 0)
        return BLOB_COMPILED_METHOD;
    return memcmp(name, "native nmethod", sizeof name) == 0 ? BLOB_NATIVE_WRAPPER : BLOB_STUB;
}

/* Version 25 has an offset from the blob where the earlier ones have a pointer. */
static uint64_t read_address(struct jvm *jvm, uint64_t blob, uint64_t field)
{
    return jvm->vm.version >= 25 ? blob + jvm_u32(jvm, blob + field) : jvm_word(jvm, blob + field);
}

static void read_debug_info(struct code_cache *code, struct code_blob *blob)
{
    struct jvm *jvm = code->metadata->jvm;
    const struct vm_layout *vm = &jvm->vm;
    uint64_t at = blob->address, pcs, pcs_end;
    if (vm->version >= 25) {
        uint64_t data = jvm_word(jvm, at + vm->nmethod_immutable_data);
        pcs = data + jvm_u32(jvm, at + vm->nmethod_pcs);
        blob->scopes = data + jvm_u32(jvm, at + vm->nmethod_scopes);
        pcs_end = blob->scopes;
        blob->metadata =
            jvm_word(jvm, at + vm->blob_mutable_data) + jvm_u32(jvm, at + vm->blob_relocation_size);
    } else {
        pcs = at + jvm_u32(jvm, at + vm->nmethod_pcs);
        pcs_end = at + jvm_u32(jvm, at + vm->nmethod_pcs_end);
        blob->scopes = jvm_word(jvm, at + vm->nmethod_scopes);
        blob->metadata = at + jvm_u32(jvm, at + vm->nmethod_metadata);
    }
    blob->deopt_handlers[0] = read_address(jvm, at, vm->nmethod_deopt);
    blob->deopt_handlers[1] = read_address(jvm, at, vm->nmethod_deopt_handle);
    blob->original_pc_offset = jvm_u32(jvm, at + vm->nmethod_original_pc);
    size_t count = (pcs_end - pcs) / sizeof(struct pc_desc);
    if (!jvm_check(jvm, count <= MAX_PC_DESCS))
        return;
    struct pc_desc *copy = allocate(code, count * sizeof *copy);
    block_cache_read(&jvm->cache, pcs, copy, count * sizeof *copy);
    blob->pcs = copy;
    blob->pc_count = count;
}

static struct code_blob *read_blob(struct code_cache *code, uint64_t address)
{
    struct jvm *jvm = code->metadata->jvm;
    const struct vm_layout *vm = &jvm->vm;
    uint64_t frame_words = jvm_u32(jvm, address + vm->blob_frame_size);
    struct code_blob blob = {
        .kind = read_kind(jvm, address),
        .address = address,
        .code = read_address(jvm, address, vm->blob_code),
        .end = address + jvm_u32(jvm, address + vm->blob_size),
        .frame_size = frame_words <= MAX_FRAME_WORDS ? frame_words * WORD : 0,
        .checked = jvm->now,
    };
    int16_t prologue = (int16_t)jvm_u16(jvm, address + vm->blob_frame_complete);
    blob.frame_complete = blob.code + (uint64_t)(prologue > 0 ? prologue : 0);
    if (blob.kind != BLOB_STUB) {
        blob.compile_id = jvm_u32(jvm, address + vm->nmethod_id);
        blob.outermost.bci = NO_BCI;
        blob.outermost.method =
            metadata_method(code->metadata, jvm_word(jvm, address + vm->nmethod_method));
    }
    if (blob.kind == BLOB_COMPILED_METHOD)
        read_debug_info(code, &blob);
    if (jvm_torn(jvm))
        return NULL;
    struct code_blob *kept = allocate(code, sizeof *kept);
    *kept = blob;
    map_put(&code->blobs, address, kept);
    return kept;
}

static bool is_current(struct jvm *jvm, struct code_blob *blob)
{
    if (jvm->now - blob->checked < RECHECK_PERIOD)
        return true;
    uint64_t at = blob->address;
    bool same = blob->kind == BLOB_STUB ? at + jvm_u32(jvm, at + jvm->vm.blob_size) == blob->end &&
                                              read_kind(jvm, at) == BLOB_STUB
                                        : jvm_u32(jvm, at + jvm->vm.nmethod_id) == blob->compile_id;
    if (!same || !is_allocated(jvm, at))
        return false;
    blob->checked = jvm->now;
    return true;
}

const struct code_blob *code_cache_blob(struct code_cache *code, uint64_t pc)
{
    struct jvm *jvm = code->metadata->jvm;
    const struct code_heap *heap = heap_of(code, pc);
    if (!heap)
        return NULL;
    uint64_t segment = pc >> heap->segment_shift << heap->segment_shift;
    struct code_blob *blob = map_get(&code->blobs_by_segment, segment);
    if (!blob || !is_current(jvm, blob)) {
        uint64_t address = find_blob(jvm, heap, pc);
        if (!address || !is_allocated(jvm, address))
            return NULL;
        blob = map_get(&code->blobs, address);
        if (!blob || !is_current(jvm, blob))
            blob = read_blob(code, address);
        if (!blob)
            return NULL;
        map_put(&code->blobs_by_segment, segment, blob);
        code->bytes += ENTRY_OVERHEAD;
    }
    return blob->code <= pc && pc < blob->end ? blob : NULL;
}

/* The first that has a scope, at or after the offset. They are sorted. */
static const struct pc_desc *next_pc_desc(const struct code_blob *blob, int64_t offset)
{
    size_t low = 0, high = blob->pc_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (blob->pcs[middle].pc_offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    while (low < blob->pc_count && !blob->pcs[low].scope_offset)
        low++;
    return low < blob->pc_count ? &blob->pcs[low] : NULL;
}

/* Returns the offset of the caller's scope; 0 for none. */
static uint32_t read_scope(struct code_cache *code, const struct code_blob *blob, uint32_t offset,
                           struct scope *scope)
{
    struct jvm *jvm = code->metadata->jvm;
    uint8_t bytes[SCOPE_HEADER_BYTES];
    block_cache_read(&jvm->cache, blob->scopes + offset, bytes, sizeof bytes);
    struct byte_stream stream = {
        .at = bytes, .end = bytes + sizeof bytes, .biased = jvm_biases_unsigned5(jvm)};
    uint32_t caller = stream_unsigned5(&stream);
    uint64_t index = stream_unsigned5(&stream);    /* from 1 */
    uint32_t position = stream_unsigned5(&stream); /* the bci plus 1; 0 is the method's entry */
    if (!jvm_check(jvm, !stream.failed && index > 0))
        return 0;
    scope->method =
        metadata_method(code->metadata, jvm_word(jvm, blob->metadata + (index - 1) * WORD));
    if (scope->method && jvm_check(jvm, position <= scope->method->code_size))
        scope->bci = position ? (int)position - 1 : 0;
    return caller;
}

static struct scope *read_scopes(struct code_cache *code, const struct code_blob *blob,
                                 uint32_t offset)
{
    struct jvm *jvm = code->metadata->jvm;
    struct scope chain[MAX_INLINING] = {0};
    size_t depth = 0;
    for (; offset && depth < MAX_INLINING && !jvm_torn(jvm); depth++)
        offset = read_scope(code, blob, offset, &chain[depth]);
    if (!jvm_check(jvm, depth && !offset && chain[depth - 1].method == blob->outermost.method))
        return NULL;
    struct scope *kept = allocate(code, depth * sizeof *kept);
    for (size_t i = 0; i < depth; i++) {
        kept[i] = chain[i];
        kept[i].caller = i + 1 < depth ? &kept[i + 1] : NULL;
    }
    return kept;
}

const struct scope *code_cache_scope(struct code_cache *code, const struct code_blob *blob,
                                     uint64_t pc, bool exact)
{
    if (blob->kind == BLOB_NATIVE_WRAPPER)
        return &blob->outermost;
    int64_t offset = (int64_t)(pc - blob->code);
    const struct pc_desc *desc = next_pc_desc(blob, offset);
    if (!desc || (exact && desc->pc_offset != offset))
        return NULL;
    struct scope *scope = map_get(&code->scopes, (uintptr_t)desc);
    if (!scope && (scope = read_scopes(code, blob, desc->scope_offset)))
        map_put(&code->scopes, (uintptr_t)desc, scope);
    return scope;
}
