/* Runs the Go reader on a made-up process. The input is a list of edits to that process, each of
 * which is made before the reader attaches, between two readings, or in the middle of one. */
#include "../unit/fake_go.h"

#include <assert.h>

enum { READINGS = 4, LONG_LIST = 6000 };
#define LONG_LIST_ADDRESS UINT64_C(0xc000000000)

enum operation { SET_BYTE, ADD, SET_ADDRESS, COPY_WORD, SET_WORD, OPERATIONS };

struct edit {
    uint16_t place; /* one of the words that are in use, or its neighbour */
    uint16_t value;
    uint8_t operation;
    uint8_t time; /* 0 is before attaching; then readings and reads of memory take turns */
};

struct run {
    struct fake_go *fake;
    const uint8_t *data;
    size_t size;
    unsigned first_read;
    VEC(uint64_t) places;
};

static void apply(const struct run *run, struct edit edit)
{
    struct fake_go *fake = run->fake;
    uint64_t address = run->places.at[edit.place % run->places.len];
    uint64_t word, other;
    memcpy(&word, fake->bytes + (address - IMAGE), WORD);
    memcpy(&other, fake->bytes + (run->places.at[edit.value % run->places.len] - IMAGE), WORD);
    const uint64_t words[OPERATIONS] = {[ADD] = word + (uint64_t)(int64_t)(int16_t)edit.value,
                                        [SET_ADDRESS] = IMAGE + edit.value % (IMAGE_END - IMAGE),
                                        [COPY_WORD] = other,
                                        [SET_WORD] = (uint64_t)(int64_t)(int16_t)edit.value};
    if (edit.operation % OPERATIONS == SET_BYTE)
        put_number(fake, address + (edit.value >> 8) % WORD, edit.value, 1);
    else
        put_word(fake, address, words[edit.operation % OPERATIONS]);
}

static void apply_edits(const struct run *run, unsigned time)
{
    for (size_t at = 0; at + sizeof(struct edit) <= run->size; at += sizeof(struct edit)) {
        struct edit edit;
        memcpy(&edit, run->data + at, sizeof edit);
        /* Half of all times stand for 0, so that attaching gets its share. */
        if ((edit.time < 128 ? edit.time : 0) == time)
            apply(run, edit);
    }
}

/* Adds a list of goroutines that is long enough to be sampled, and makes the edits that are due. */
static size_t read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct run *run = context;
    if (address - LONG_LIST_ADDRESS < LONG_LIST * WORD) {
        for (size_t i = 0; i < size / WORD; i++)
            memcpy((uint8_t *)buffer + i * WORD, &(uint64_t){g_of(i * i % GOROUTINE_COUNT)}, WORD);
        return size / WORD * WORD;
    }
    size_t done = fake_read(run->fake, address, buffer, size);
    if (run->first_read && run->fake->reads - run->first_read < 128 - READINGS)
        apply_edits(run, READINGS + run->fake->reads - run->first_read);
    return done;
}

static void read_process(void *reader, bool thorough)
{
    struct process_reading *reading = NEW(struct process_reading);
    reading->thorough = thorough;
    if (go_ops.language->read_process(reader, reading)) {
        int total = 0;
        VEC_EACH (group, reading->groups) {
            assert(group->count > 0 && group->parked >= 0 && group->parked <= group->count);
            assert((group->reason != NULL) == (group->state == GOROUTINE_WAITING));
            total += group->count;
        }
        assert(total == reading->sample.goroutines);
        assert(reading->sample.goroutines_read <= total);
    }
    process_reading_free(reading);
}

/* As if the thread were in each function, on a goroutine's stack, blocked or sampled. */
static void read_threads(struct fake_go *fake, void *reader)
{
    const struct frame *frames[] = {
        fake_keep_frame(fake, (struct frame){.function = "pause", .module = "libc.so.6"}),
        fake_keep_frame(fake, (struct frame){.module = "fake", .offset = inside(FUTEX)})};
    for (int function = 0; function <= FUNCTION_COUNT; function++) {
        uint64_t sp = stack_of(function % GOROUTINE_COUNT);
        struct snapshot snapshot = {.abi = ABI_X86_64,
                                    .pc = inside(function),
                                    .sp = sp,
                                    .bytes = fake->bytes + (sp - IMAGE),
                                    .size = STACK_BYTES / 2};
        struct thread_query query = {.tid = FAKE_TID,
                                     .snapshot = &snapshot,
                                     .native = shared_stacks_keep(&fake->stacks, frames, 2, true)};
        go_ops.language->read_thread(reader, &query, &(struct thread_reading){0});
        query.call = &(struct call){.status = CALL_INSIDE};
        go_ops.language->read_thread(reader, &query, &(struct thread_reading){0});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fake_go *fake = fake_go_new();
    struct run run = {.fake = fake, .data = data, .size = size};
    fake->host.memory = (struct memory){.read = read_memory, .context = &run};
    for (uint64_t offset = WORD; offset < sizeof fake->bytes; offset += WORD)
        if (memcmp(fake->bytes + offset - WORD, (uint64_t[2]){0}, 2 * WORD) != 0)
            VEC_PUSH(run.places, IMAGE + offset);
    if (size && data[size - 1] == 'L')
        put_bytes(fake, ALLGS, (uint64_t[]){LONG_LIST_ADDRESS, LONG_LIST, LONG_LIST}, 3 * WORD);
    apply_edits(&run, 0);
    /* A file does not change, and a copy of its exact size lets the sanitizer see overruns. */
    uint8_t *file = mem_zeroed(HEAP - IMAGE, 1);
    memcpy(file, fake->bytes, HEAP - IMAGE);
    fake->file = file;

    void *reader = NULL;
    enum attach_result result = go_ops.language->attach(&fake->host, &reader);
    assert(result == ATTACH_OK || size);
    if (result == ATTACH_OK) {
        run.first_read = fake->reads;
        for (unsigned time = 1; time <= READINGS; time++) {
            apply_edits(&run, time);
            fake->now += SECOND;
            read_process(reader, time == READINGS);
        }
        read_threads(fake, reader);
        go_ops.language->detach(reader);
    }
    free(file);
    VEC_FREE(run.places);
    fake_go_free(fake);
    return 0;
}
