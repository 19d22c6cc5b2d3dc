/* The HotSpot reader, on a made-up JVM that the input damages between readings. */
#include "../unit/hotspot_image.h"
#include "runtime/readers/hotspot/read_thread.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MAX_STEPS = 32, VERSIONS = 4, DAMAGE_BEFORE_ATTACH = 1 << 2 };

enum action { SET_BYTE, SET_WORD, COPY_WORD, POINT_AT, SET_ANYWHERE, PASS_TIME, READ, ACTIONS };

struct step {
    uint8_t action, byte;
    uint16_t place, other;
    uint64_t value;
} __attribute__((packed));

/* Most steps aim at the places that hold something, as nearly all the rest is never read. */
static void damage(struct image *image, struct step step)
{
    uint64_t place = image->writes[step.place % image->write_count];
    uint64_t other = image->writes[step.other % image->write_count];
    uint64_t values[ACTIONS] = {
        [SET_WORD] = step.value, [COPY_WORD] = image_get(image, other), [POINT_AT] = other};
    uint64_t anywhere = step.place * (uint64_t)WORD % image->used;
    enum action action = step.action % ACTIONS;
    if (action == SET_BYTE)
        image->bytes[place - IMAGE_START + step.other % WORD] = step.byte;
    else if (action == SET_ANYWHERE)
        memcpy(image->bytes + anywhere, &values[step.byte % ACTIONS], WORD);
    else if (action == PASS_TIME)
        image->now += step.byte * SECOND;
    else if (action != READ)
        memcpy(image->bytes + (place - IMAGE_START), &values[action], WORD);
}

static void check(enum reading_result result, const struct thread_reading *reading)
{
    assert(memchr(reading->name, '\0', sizeof reading->name));
    assert(memchr(reading->resource_name, '\0', sizeof reading->resource_name));
    assert(result == READING_OK || (!reading->stack && !reading->owner));
    for (size_t i = 0; reading->stack && i < reading->stack->depth; i++)
        assert(reading->stack->frames[i]->module);
}

static void read_sample(struct image *image, void *reader, struct step step)
{
    const struct frame *jit = image_keep_frame(image, (struct frame){.module = JIT_MODULE});
    struct snapshot snapshot = image_snapshot(image, 0, step.byte % STACK_WORDS);
    snapshot.pc = image->call_stub + step.other % (2 * IMAGE_CODE_SIZE);
    snapshot.fp = image_slot(&image->threads[0], step.place % STACK_WORDS);
    struct thread_query query = {.tid = IMAGE_FIRST_TID,
                                 .snapshot = &snapshot,
                                 .native = shared_stacks_keep(&image->stacks, &jit, 1, true)};
    struct thread_reading reading = {0};
    check(hotspot_read_thread(reader, &query, &reading), &reading);
}

/* The made-up JVM has no ZGC, so its forwarding tables are any part of the image. */
static void resolve_pointer(struct image *image, struct hotspot_reader *reader, struct step step)
{
    uint64_t place = image->writes[step.place % image->write_count];
    struct zgc zgc = {.generational = step.byte & 1,
                      .offset_mask = (1 << 24) - 1,
                      .good_mask_at = image->writes[step.other % image->write_count],
                      .maps = {place, place},
                      .alignment_shift = WORD,
                      .entry_count = WORD + WORD};
    zgc_resolve(&zgc, &reader->jvm, step.value);
}

static void read_all(struct image *image, void *reader, struct step step)
{
    for (int thread = 0; thread < IMAGE_THREADS; thread++) {
        struct thread_reading reading;
        check(image_read_thread(image, reader, thread, &reading), &reading);
    }
    read_sample(image, reader, step);
    hotspot_read_process(reader, &(struct process_reading){0});
    resolve_pointer(image, reader, step);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int versions[VERSIONS] = {11, 17, 21, 25};
    uint8_t mode = size ? *data : 0;
    struct step steps[MAX_STEPS] = {0};
    size_t len = size - (size > 0) < sizeof steps ? size - (size > 0) : sizeof steps;
    if (len)
        memcpy(steps, data + 1, len);
    size_t count = (len + sizeof *steps - 1) / sizeof *steps, done = 0;

    struct image *image = image_new(versions[mode % VERSIONS]);
    image_park(image, 0, image_add_lock(image, 1));
    image_enter_monitor(image, 1, 2);
    image_park(image, 2, image_add_lock(image, 0));
    while (mode & DAMAGE_BEFORE_ATTACH && done < count)
        damage(image, steps[done++]);
    void *reader;
    bool attached = hotspot_attach(&image->host, &reader) == ATTACH_OK;
    assert(attached || done);
    for (; attached && done < count; done++) {
        damage(image, steps[done]);
        if (steps[done].action % ACTIONS == READ)
            read_all(image, reader, steps[done]);
    }
    if (attached) {
        read_all(image, reader, steps[0]);
        hotspot_detach(reader);
    }
    image_free(image);
    return 0;
}
