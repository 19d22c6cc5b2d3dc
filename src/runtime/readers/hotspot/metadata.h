/* Classes and methods, cached by their addresses. The JVM reuses those after it has unloaded a
 * class, so the cache must then be cleared. */
#pragma once

#include "jvm.h"

/* The fields of Java objects that are read. */
enum java_field {
    FIELD_NAME,
    FIELD_EETOP, /* a Thread's JavaThread */
    FIELD_PARK_BLOCKER,
    FIELD_THREAD_STATUS,
    FIELD_HOLDER,
    FIELD_CARRIER_THREAD,
    FIELD_VALUE,
    FIELD_CODER,
    FIELD_OWNER_THREAD,
    FIELD_STATE,
    FIELD_FIRST_READER,
    JAVA_FIELDS,
};

struct java_class {
    uint64_t address;
    const char *full_name; /* "java/util/Map$Entry" */
    const char *name;      /* "Map$Entry" */
    const char *package;   /* "java.util", or "" */
    struct java_class *super;
    uint32_t offsets[JAVA_FIELDS]; /* 0 until it is looked up */
    bool seen_owned;               /* a synchronizer of this class has had an owner */
};

struct java_method {
    struct frame frame; /* without a line */
    bool hidden;        /* from stack traces: a lambda's proxy, or a method handle's adapter */
    uint64_t code;      /* the address of its bytecode */
    uint32_t code_size;
    const uint8_t *lines;
    size_t lines_size;
};

/* All zeros, apart from `jvm`, is an empty one. */
struct metadata {
    struct jvm *jvm;
    struct map classes, methods, frames;
    struct arena arena;
    size_t bytes; /* roughly, of all that it holds */
};

void metadata_clear(struct metadata *metadata);

/* These return NULL or 0, and mark the reading as torn, if the address holds no such thing. */
struct java_class *metadata_class(struct metadata *metadata, uint64_t address);
const struct java_method *metadata_method(struct metadata *metadata, uint64_t address);
/* The offset of an instance field. If several classes of the hierarchy declare one of that name,
 * it is that of the one nearest to Object, so that no subclass can shadow the JDK's. */
uint32_t metadata_field(struct metadata *metadata, struct java_class *class, enum java_field field);

enum { NO_BCI = -1 };
/* The method's frame at a bytecode index. NULL if the store of frames is full. */
const struct frame *metadata_frame(struct metadata *metadata, const struct java_method *method,
                                   int bci, bool inlined);

/* Whether it is the class of that full name, or a subclass. `class` may be NULL. */
bool class_extends(const struct java_class *class, const char *full_name);
