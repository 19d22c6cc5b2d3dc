#include "unit.h"

#include "threadtop/os/target.h"
#include "threadtop/runtime/futex.h"

#include <string.h>

#define ADDRESS 0x7f00f7001000
#define OWNER 4242

enum { REACH = 4096 };

struct example {
    const char *what;
    unsigned runtime;
    uint32_t operation, value;
    uint32_t before[FUTEX_BEFORE], words[FUTEX_WORDS - FUTEX_BEFORE];
    enum resource_kind kind;
    pid_t owner;
};

/* Zero-filled memory with the futex at ADDRESS in its middle. On i386 that address is cut short. */
struct fake_memory {
    size_t pointer_size;
    uint8_t bytes[2 * REACH];
};

static uint64_t futex_address(const struct fake_memory *memory)
{
    return memory->pointer_size == 4 ? (uint32_t)ADDRESS : ADDRESS;
}

static size_t read_fake(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct fake_memory *memory = context;
    uint64_t offset = address - (futex_address(memory) - REACH);
    if (offset > sizeof memory->bytes - size)
        return 0;
    memcpy(buffer, memory->bytes + offset, size);
    return size;
}

/* Offsets are in bytes from the futex. */
static void put_word(struct fake_memory *memory, int offset, uint32_t value)
{
    memcpy(memory->bytes + REACH + offset, &value, sizeof value);
}

static void put_long(struct fake_memory *memory, int offset, int64_t value)
{
    memcpy(memory->bytes + REACH + offset, &value, memory->pointer_size);
}

static void put_pointer(struct fake_memory *memory, int offset, int to)
{
    put_long(memory, offset, (int64_t)futex_address(memory) + to);
}

static struct futex_verdict decode_in(struct fake_memory *memory, const struct example *example,
                                      bool repeated)
{
    uint64_t address = futex_address(memory);
    struct futex_look look = {
        .call = {.status = CALL_INSIDE,
                 .abi = memory->pointer_size == 4 ? ABI_I386 : ABI_X86_64,
                 .args = {address, 0x7f4200000000 | example->operation, example->value},
                 .sp = address + REACH},
        .runtime = example->runtime,
        .repeated = repeated,
        .memory = {read_fake, memory, memory->pointer_size},
    };
    read_fake(memory, address - sizeof example->before, look.words, sizeof look.words);
    return futex_decode(&look);
}

static struct futex_verdict decode(const struct example *example, bool repeated)
{
    struct fake_memory memory = {.pointer_size = 8};
    memcpy(memory.bytes + REACH - sizeof example->before, example->before, sizeof example->before);
    memcpy(memory.bytes + REACH, example->words, sizeof example->words);
    return decode_in(&memory, example, repeated);
}

TEST(futexes_are_told_apart_by_arguments_and_layout)
{
    /* clang-format off */
    static const struct example examples[] = {
        {"mutex", RUNTIME_GLIBC, 0x80, 2, {0}, {2, 0, OWNER, 1}, RESOURCE_MUTEX, OWNER},
        {"timed mutex", RUNTIME_GLIBC, 0x189, 2, {0}, {2, 0, OWNER, 1}, RESOURCE_MUTEX, OWNER},
        {"robust", RUNTIME_GLIBC, 0, 0x80000000 | OWNER, {0}, {0x80000000 | OWNER, 1, OWNER, 1, 144}, RESOURCE_MUTEX, OWNER},
        {"priority ceiling", RUNTIME_GLIBC, 0x80, 0x80002, {0}, {0x80002, 1, OWNER, 1, 64}, RESOURCE_MUTEX, OWNER},
        {"PI", RUNTIME_GLIBC, 0x86, 77, {0}, {0x80000000 | OWNER}, RESOURCE_MUTEX, OWNER},
        {"a bare 2", RUNTIME_GLIBC, 0x80, 2, {0}, {2}, RESOURCE_LOCK_WORD},
        {"stdio", RUNTIME_GLIBC, 0x80, 2, {0}, {2, 1, 0x5a3ff6c0, 0x7f42}, RESOURCE_LOCK_WORD},
        {"barrier", RUNTIME_GLIBC, 0x80, 2, {0, 0, 0, 3}, {2, 2, 0, 2}, RESOURCE_BARRIER},
        {"condvar", RUNTIME_GLIBC, 0x189, 0, {0, 0, 0, 8}, {0}, RESOURCE_CONDVAR},
        {"condvar of 2.41", RUNTIME_GLIBC, 0x189, 2, {0, 0, 0, 16}, {2}, RESOURCE_CONDVAR},
        {"semaphore", RUNTIME_GLIBC, 0x189, 0, {0}, {0, 3}, RESOURCE_SEMAPHORE},
        {"rwlock", RUNTIME_GLIBC, 0x189, 3, {0, 0, 11, 0}, {3, 1, 0, 0, OWNER}, RESOURCE_RWLOCK, OWNER},
        {"a latch that counts a thread id", RUNTIME_GLIBC, 0, 3, {0}, {3}, RESOURCE_FUTEX},
        {"a shared word that holds a thread id", RUNTIME_GLIBC, 0x109, OWNER, {0}, {OWNER}, RESOURCE_FUTEX},
        {"a shared rwlock's first writer", RUNTIME_GLIBC, 0x109, 2, {0, 0, 10, 0}, {2, 1, 0, 0, 0, 1}, RESOURCE_RWLOCK},
        {"a lock after a small number", RUNTIME_MUSL, 0x80, 2, {0, 0, 3, 0}, {2}, RESOURCE_LOCK_WORD},
        {"a shared condvar of 2.41", RUNTIME_GLIBC, 0x109, 40, {2, 0, 8, 17}, {41}, RESOURCE_CONDVAR},
        {"a shared 2 by the realtime clock", RUNTIME_GLIBC, 0x109, 2, {0}, {2}, RESOURCE_LOCK_WORD},
        {"a shared 2", RUNTIME_GLIBC, 0, 2, {0}, {2}, RESOURCE_LOCK_WORD},
        {"Rust, seen once", RUNTIME_GLIBC, 0x89, 2, {0}, {2}, RESOURCE_LOCK_WORD},
        {"Rust's park", RUNTIME_GLIBC, 0x89, 0xffffffff, {0}, {0xffffffff}, RESOURCE_PARK},
        {"musl's mutex", RUNTIME_MUSL, 0x80, 0x80000010, {0}, {0x80000010, 1}, RESOURCE_MUTEX},
        {"musl's semaphore", RUNTIME_MUSL, 0x80, 0x80000000, {0}, {0x80000000, 1}, RESOURCE_SEMAPHORE},
        {"Go", RUNTIME_GO, 0x80, 0, {0}, {0}, RESOURCE_PARK},
    };
    /* clang-format on */
    ARRAY_EACH (example, examples) {
        struct futex_verdict verdict = decode(example, false);
        if (verdict.resource.kind != example->kind || verdict.owner != example->owner)
            fail_msg("%s is kind %d, owned by %d", example->what, verdict.resource.kind,
                     verdict.owner);
    }
}

TEST(a_rust_futex_that_is_waited_on_twice_with_2_is_a_lock)
{
    const struct example mutex = {"", RUNTIME_GLIBC, 0x89, 2, {0}, {2}};
    assert_int_equal(decode(&mutex, true).resource.kind, RESOURCE_LOCK);
}

TEST(random_memory_names_no_owner)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        struct example noise = {"", round % 2 ? RUNTIME_GLIBC : RUNTIME_MUSL, 0x80, 2};
        ARRAY_EACH (word, noise.words)
            *word = (uint32_t)unit_random(&seed, UINT32_MAX);
        noise.words[0] = 2;
        assert_int_equal(decode(&noise, false).owner, 0);
    }
}

/* Thread descriptors as read from running programs. Offsets are in bytes from their start. */
static const struct descriptor {
    size_t pointer_size;
    int tid, robust_head, futex_offset, futex;
} glibc_descriptors[] = {
    {8, 0x2d0, 0x2e0, -32, 0x2d0}, /* 2.36 */
    {4, 0x68, 0x6c, -20, 0x68},
    {8, 0x2d0, 0x2e0, -32, 0x628}, /* 2.43 */
    {4, 0x68, 0x6c, -20, 0x220},
};

/* Returns the value that a joiner waits on. */
static uint32_t put_descriptor(struct fake_memory *memory, const struct descriptor *layout,
                               uint32_t tid)
{
    int start = -layout->futex, head = start + layout->robust_head;
    int pointer = (int)layout->pointer_size;
    *memory = (struct fake_memory){.pointer_size = layout->pointer_size};
    put_pointer(memory, start, start);
    put_pointer(memory, start + 2 * pointer, start);
    put_word(memory, start + layout->tid, tid);
    put_pointer(memory, start + layout->tid + pointer, head);
    put_pointer(memory, head, head);
    put_long(memory, head + pointer, layout->futex_offset);
    uint32_t value = layout->futex == layout->tid ? tid : 2;
    put_word(memory, 0, value);
    return value;
}

static struct futex_verdict decode_wait(struct fake_memory *memory, unsigned runtime,
                                        uint32_t operation, uint32_t value)
{
    return decode_in(memory, &(struct example){"", runtime, operation, value}, false);
}

TEST(a_glibc_join_names_the_thread_whose_descriptor_holds_the_futex)
{
    static const uint32_t tids[] = {1, 2, 3, OWNER};
    static const uint32_t operations[] = {0, 0x09, 0x109};
    struct fake_memory memory;
    ARRAY_EACH (layout, glibc_descriptors) {
        ARRAY_EACH (tid, tids) {
            uint32_t value = put_descriptor(&memory, layout, *tid);
            ARRAY_EACH (operation, operations) {
                struct futex_verdict found = decode_wait(&memory, RUNTIME_GLIBC, *operation, value);
                assert_int_equal(found.resource.kind, RESOURCE_JOIN);
                assert_int_equal(found.joined, *tid);
            }
        }
    }
}

TEST(a_join_that_has_ended_names_no_thread)
{
    static const uint32_t later_values[] = {0, 0xffffffff, OWNER + 1};
    struct fake_memory memory;
    ARRAY_EACH (layout, glibc_descriptors) {
        uint32_t value = put_descriptor(&memory, layout, OWNER);
        ARRAY_EACH (later, later_values) {
            put_word(&memory, 0, *later);
            struct futex_verdict found = decode_wait(&memory, RUNTIME_GLIBC, 0x109, value);
            assert_int_equal(found.resource.kind, RESOURCE_JOIN);
            assert_int_equal(found.joined, 0);
        }
    }
}

/* In a static program, the heap follows the main thread's descriptor. */
TEST(a_futex_just_past_a_thread_descriptor_is_no_join)
{
    struct fake_memory memory;
    put_descriptor(&memory, &(struct descriptor){8, 0x2d0, 0x2e0, -32, 0x900}, OWNER);
    assert_int_equal(decode_wait(&memory, RUNTIME_GLIBC, 0x109, 2).resource.kind,
                     RESOURCE_LOCK_WORD);
}

TEST(a_musl_join_names_the_thread_whose_descriptor_holds_the_futex)
{
    for (int pointer = 4; pointer <= 8; pointer += 4) {
        struct fake_memory memory = {.pointer_size = (size_t)pointer};
        int tid = -8, start = tid - 6 * pointer;
        put_pointer(&memory, start, start);
        put_word(&memory, tid, OWNER);
        put_word(&memory, 0, 2);
        struct futex_verdict found = decode_wait(&memory, RUNTIME_MUSL, 0x80, 2);
        assert_int_equal(found.resource.kind, RESOURCE_JOIN);
        assert_int_equal(found.joined, OWNER);
    }
}

TEST(a_malloc_arena_is_known_by_its_bins)
{
    static const struct {
        int pointer_size, first_bin;
    } arenas[] = {{8, 112}, {4, 64}, {8, 24}, {4, 16}}; /* 2.36, then 2.43 */
    ARRAY_EACH (arena, arenas) {
        /* A lock that stands a little before an arena is another lock. */
        for (int start = 0; start <= 32; start += 32) {
            struct fake_memory memory = {.pointer_size = (size_t)arena->pointer_size};
            int bin_size = 2 * arena->pointer_size;
            for (int i = 0; i < 127; i++) {
                int bin = start + arena->first_bin + i * bin_size;
                put_pointer(&memory, bin, bin - bin_size);
                put_pointer(&memory, bin + arena->pointer_size, bin - bin_size);
            }
            put_word(&memory, 0, 2);
            assert_int_equal(decode_wait(&memory, RUNTIME_GLIBC, 0x80, 2).resource.kind,
                             start ? RESOURCE_LOCK_WORD : RESOURCE_MALLOC_LOCK);
        }
    }
}
