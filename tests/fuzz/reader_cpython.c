/* Fuzzes the CPython reader. The first two bytes choose a version and a wait, and the rest are
 * changes to a valid process (tests/unit/cpython_image.h). Some are made before the reader
 * attaches, and the others while it reads. */
#include "../unit/cpython_image.h"

#include <assert.h>

enum change_kind { SET_BYTE, SET_POINTER, COPY_WORD, SET_NUMBER, CHANGE_KINDS };

struct change {
    uint8_t kind;
    uint8_t read; /* it is made after this many reads; 0 for at once */
    uint16_t place, value;
};

static const uint8_t *changes;
static size_t change_count;

static void apply(struct image *image, struct change change)
{
    size_t byte = change.place % image->used, word = byte / PY_WORD * PY_WORD;
    size_t source = change.value % image->used / PY_WORD * PY_WORD;
    switch (change.kind % CHANGE_KINDS) {
    case SET_BYTE:
        image->bytes[byte] = (uint8_t)change.value;
        break;
    case SET_POINTER:
        image_word(image, IMAGE_START + word, IMAGE_START + source);
        break;
    case COPY_WORD:
        memmove(image->bytes + word, image->bytes + source, PY_WORD);
        break;
    default:
        image_word(image, IMAGE_START + word, (uint64_t)(int64_t)(int16_t)change.value);
    }
}

static void apply_due_changes(struct image *image)
{
    if (image->reads > UINT8_MAX)
        return;
    for (size_t i = 0; i < change_count; i++) {
        struct change change;
        memcpy(&change, changes + i * sizeof change, sizeof change);
        if (change.read == image->reads)
            apply(image, change);
    }
}

static void read_and_check(void *reader, struct thread_query query)
{
    struct thread_reading reading = {0};
    enum reading_result result = cpython_ops.language->read_thread(reader, &query, &reading);
    assert(memchr(reading.name, '\0', sizeof reading.name));
    assert(memchr(reading.resource_name, '\0', sizeof reading.resource_name));
    assert(result == READING_OK || (!reading.stack && reading.resource.kind == RESOURCE_NONE));
    assert(reading.owner >= 0 && reading.joined >= 0);
    for (size_t i = 0; reading.stack && i < reading.stack->depth; i++)
        assert(reading.stack->frames[i]->module && reading.stack->frames[i]->line >= 0);
}

static void read_threads(struct image *image, void *reader)
{
    const char *const names[] = {"libc.so.6!sem_wait", "python3!",
                                 "python3!_PyEval_EvalFrameDefault", "libc.so.6!start_thread",
                                 NULL};
    const struct stack *native = image_native_stack(image, names);
    struct snapshot snapshot = {.sp = IMAGE_START, .bytes = image->bytes, .size = IMAGE_SIZE / 8};
    struct call calls[] = {image_futex_wait(image->semaphore),
                           image_futex_wait(image->gil + PY_GIL_CONDITIONS),
                           image_futex_wait(image->rlock)};
    calls[2].sp = image->rlock; /* as for a waiter that is parked on its own stack */
    for (pid_t tid = IMAGE_PID; tid <= HOLDER_TID; tid++) {
        struct thread_query query = {.tid = tid, .snapshot = &snapshot, .native = native};
        read_and_check(reader, query);
        ARRAY_EACH (call, calls) {
            query.call = call;
            read_and_check(reader, query);
            read_and_check(reader, (struct thread_query){.tid = tid, .call = call});
        }
    }
}

/* So that changes can lead to the waits that only the standard library's frames show. */
static void vary_wait(struct image *image, uint8_t choice)
{
    static const char *const functions[] = {"wait", "join", "_shutdown", "acquire"};
    static const char *const types[] = {
        "_thread.lock", "_queue.SimpleQueue", "_multiprocessing.SemLock", "int",
        "method",       "_io.BufferedWriter"};
    size_t function = choice % (ARRAY_LEN(functions) + 1);
    size_t type = choice / (ARRAY_LEN(functions) + 1) % (ARRAY_LEN(types) + 1);
    if (type)
        image_word(image, image->rlock + PY_OBJECT_TYPE, image_type(image, types[type - 1]));
    if (!function)
        return;
    const char *file = function == ARRAY_LEN(functions) ? "<frozen importlib._bootstrap>"
                                                        : "/usr/lib/python3.9/threading.py";
    const struct py_layout *layout = &image->layout;
    image_word(image, image->withdraw + layout->code.name,
               image_string(image, functions[function - 1]));
    image_word(image, image->withdraw + layout->code.file, image_string(image, file));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { HEADER_SIZE = 2, VERSIONS = PY_NEWEST_MINOR - PY_OLDEST_MINOR + 1 };
    if (size < HEADER_SIZE)
        return 0;
    struct image *image = image_new(PY_OLDEST_MINOR + data[0] % VERSIONS);
    vary_wait(image, data[1]);
    changes = data + HEADER_SIZE;
    change_count = (size - HEADER_SIZE) / sizeof(struct change);
    apply_due_changes(image);
    image->after_read = apply_due_changes;
    void *reader;
    if (cpython_ops.language->attach(&image->host, &reader) == ATTACH_OK) {
        read_threads(image, reader);
        cpython_ops.language->detach(reader);
    }
    image_free(image);
    return 0;
}
