/* The JVM's generated code: the interpreter, stubs, and compiled methods with their debug
 * information. */
#pragma once

#include "metadata.h"

enum { MAX_CODE_HEAPS = 4 };

enum blob_kind { BLOB_STUB, BLOB_COMPILED_METHOD, BLOB_NATIVE_WRAPPER };

/* One method of a chain of inlined calls. */
struct scope {
    const struct java_method *method;
    int bci;
    const struct scope *caller; /* NULL for the method that was compiled */
};

struct code_blob {
    enum blob_kind kind;
    uint64_t address, code, end;
    uint64_t frame_size;     /* in bytes, with the return address; 0 if it has no fixed frame */
    uint64_t frame_complete; /* the address at which the prologue has ended */

    /* The rest is not for stubs. */
    uint32_t compile_id;
    nanos checked; /* when it was last seen to be still there */
    struct scope outermost;
    /* A deoptimized frame returns to one of these, and keeps its true pc at this offset from sp. */
    uint64_t deopt_handlers[2], original_pc_offset;
    uint64_t scopes, metadata; /* the addresses of those tables */
    const struct pc_desc *pcs;
    size_t pc_count;
};

struct code_heap {
    uint64_t start, end, segment_map;
    unsigned segment_shift;
};

struct code_cache {
    struct metadata *metadata;
    uint64_t interpreter, interpreter_end;
    uint64_t call_stub_return; /* where Java code returns to the JVM's own */
    struct code_heap heaps[MAX_CODE_HEAPS];
    size_t heap_count;

    /* These point into `metadata`, and must be cleared with it. */
    struct map blobs, blobs_by_segment, scopes;
    struct arena arena;
    size_t bytes;
};

/* Returns false until the JVM has generated its interpreter. */
bool code_cache_init(struct code_cache *code, struct metadata *metadata);
void code_cache_clear(struct code_cache *code);

bool code_cache_contains(const struct code_cache *code, uint64_t pc);
bool code_cache_is_interpreter(const struct code_cache *code, uint64_t pc);
/* NULL if no live blob is there. */
const struct code_blob *code_cache_blob(struct code_cache *code, uint64_t pc);
/* The innermost scope at a return address. Unless `exact`, that of the next recorded address will
 * do. NULL if there is none. */
const struct scope *code_cache_scope(struct code_cache *code, const struct code_blob *blob,
                                     uint64_t pc, bool exact);
