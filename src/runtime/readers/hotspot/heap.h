/* Objects in the Java heap. Collections move them, so all reads of them must lie between
 * heap_begin() and heap_end(). An object is its address, and 0 is null. */
#pragma once

#include "metadata.h"
#include "zgc.h"

enum collector { COLLECTOR_STOPPING, COLLECTOR_SHENANDOAH, COLLECTOR_Z };

struct heap {
    struct metadata *metadata;
    struct jvm *jvm;
    uint64_t address; /* of the CollectedHeap */
    enum collector collector;
    bool narrow_oops, narrow_classes, compact_headers;
    uint64_t oop_base, class_base;
    unsigned oop_shift, class_shift;
    uint32_t mirror_class_offset;
    struct zgc zgc;
    uint64_t epoch; /* at heap_begin(). It changes with each collection. */
};

/* Returns false if the layout is not known. */
bool heap_init(struct heap *heap, struct metadata *metadata, const struct vm_tables *tables);

/* Returns false during a pause in which objects move. */
bool heap_begin(struct heap *heap);
/* Returns whether no collection has begun since. */
bool heap_end(struct heap *heap);

/* The object that a word in the JavaThread at `thread` refers to. */
uint64_t heap_thread_root(struct heap *heap, uint64_t thread, uint64_t address);
/* The same for a field of the JVM's that is an oop in version 11, and a handle from 17. */
uint64_t heap_handle(struct heap *heap, uint64_t address);
/* The object that a reference inside an object refers to. */
uint64_t heap_reference(struct heap *heap, uint64_t address);
/* The same for all addresses of one object: ZGC maps its heap several times. */
uint64_t heap_position(const struct heap *heap, uint64_t object);
/* Whether an object of that class is at an address where one was before a collection. */
bool heap_still_has(struct heap *heap, uint64_t object, uint64_t class);

/* These mark the reading as torn if the object is null, or has no such field. */
struct java_class *object_class(struct heap *heap, uint64_t object);
uint64_t object_field_address(struct heap *heap, uint64_t object, enum java_field field);
uint64_t object_field(struct heap *heap, uint64_t object, enum java_field field);
void object_string(struct heap *heap, uint64_t string, char *text, size_t size);
/* The class that a java.lang.Class stands for; NULL for a primitive type. */
struct java_class *object_mirrored_class(struct heap *heap, uint64_t mirror);
