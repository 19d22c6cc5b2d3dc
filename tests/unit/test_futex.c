/* The runtimes' futex decoders, on fake memory. */
#include "unit.h"

#include "fake_memory.h"
#include "runtime/readers/runtime_ops.h"

#define ADDRESS UINT64_C(0xf7010000) /* of the futex; valid on i386 too */
#define OWNER 4242

#define RUNTIMES(...)                                                                              \
    ((struct runtime_set){(const struct runtime_ops *[]){__VA_ARGS__},                             \
                          ARRAY_LEN(((const struct runtime_ops *[]){__VA_ARGS__}))})
#define GLIBC RUNTIMES(&glibc_ops, &rust_ops)
#define OLD_GLIBC RUNTIMES(&old_glibc_ops, &glibc_ops, &rust_ops)
#define MUSL RUNTIMES(&musl_ops, &rust_ops)

/* Operations are in hexadecimal, as /proc shows them: 0 is WAIT, 6 LOCK_PI, 9 WAIT_BITSET and 0xb
 * WAIT_REQUEUE_PI; 0x80 adds PRIVATE, and 0x100 CLOCK_REALTIME. */
struct example {
    const char *what;
    uint32_t operation, value;
    uint32_t before[4], words[12]; /* the memory before the futex, and from it on */
    enum resource_kind kind;
    pid_t owner;
    unsigned futex_offset; /* in its structure */
    bool odd_word;         /* the futex is 4 bytes past a multiple of 8 */
    bool timed, repeated, owner_died, read_locked;
};

static uint64_t address_of(const struct example *example)
{
    return ADDRESS + (example->odd_word ? 4 : 0);
}

static struct fake_memory memory_around_futex(size_t pointer_size)
{
    return (struct fake_memory){.start = ADDRESS - FAKE_MEMORY_SIZE / 2,
                                .pointer_size = pointer_size};
}

/* The upper half of the operation's register holds junk. */
static struct call call_of(const struct fake_memory *fake, uint32_t operation, uint32_t value)
{
    return (struct call){.status = CALL_INSIDE,
                         .abi = fake->pointer_size == 4 ? ABI_I386 : ABI_X86_64,
                         .args = {ADDRESS, 0x7f4200000000 | operation, value}};
}

static struct futex_object decode_call(struct runtime_set runtimes, struct fake_memory *fake,
                                       const struct call *call, bool repeated)
{
    struct memory memory = fake_memory_reader(fake);
    return futex_decode(runtimes, &memory, call, repeated);
}

static struct futex_object decode_wait(struct runtime_set runtimes, struct fake_memory *fake,
                                       uint32_t operation, uint32_t value)
{
    struct call call = call_of(fake, operation, value);
    return decode_call(runtimes, fake, &call, false);
}

static struct futex_object decode(struct runtime_set runtimes, size_t pointer_size,
                                  const struct example *example)
{
    struct fake_memory fake = memory_around_futex(pointer_size);
    fake_memory_put(&fake, address_of(example) - sizeof example->before, example->before,
                    sizeof example->before);
    fake_memory_put(&fake, address_of(example), example->words, sizeof example->words);
    struct call call = call_of(&fake, example->operation, example->value);
    call.args[0] = address_of(example);
    call.args[3] = example->timed;
    return decode_call(runtimes, &fake, &call, example->repeated);
}

static void check(struct runtime_set runtimes, size_t pointer_size, const struct example *example)
{
    struct futex_object object = decode(runtimes, pointer_size, example);
    unsigned offset = (unsigned)(address_of(example) - object.resource.address);
    if (object.resource.kind != example->kind || object.owner != example->owner ||
        offset != example->futex_offset || object.owner_died != example->owner_died)
        fail_msg("%s: a %s with its futex at offset %u, owner %d, died %d", example->what,
                 resource_kind_names[object.resource.kind], offset, object.owner,
                 object.owner_died);
    if (object.read_locked != example->read_locked)
        fail_msg("%s: read_locked is %d", example->what, object.read_locked);
}

TEST(glibc_objects_are_told_apart_by_arguments_and_layout)
{
    /* clang-format off */
    static const struct example examples[] = {
        {"mutex", 0x80, 2, {0}, {2, 0, OWNER, 1}, RESOURCE_MUTEX, OWNER},
        {"timed mutex", 0x189, 2, {0}, {2, 0, OWNER, 1}, RESOURCE_MUTEX, OWNER},
        {"robust", 0, 0x80000000 | OWNER, {0}, {0x80000000 | OWNER, 1, OWNER, 1, 144}, RESOURCE_MUTEX, OWNER},
        {"priority ceiling", 0x80, 0x80002, {0}, {0x80002, 1, OWNER, 1, 64}, RESOURCE_MUTEX, OWNER},
        {"PI", 0x86, 77, {0}, {0x80000000 | OWNER}, RESOURCE_MUTEX, OWNER},
        {"a bare 2", 0x80, 2, {0}, {2}, RESOURCE_LOCK_WORD},
        {"stdio", 0x80, 2, {0}, {2, 1, 0x5a3ff6c0, 0x7f42}, RESOURCE_LOCK_WORD},
        {"barrier", 0x80, 2, {0, 0, 0, 3}, {2, 2, 0, 2}, RESOURCE_BARRIER, .futex_offset = 4},
        {"condvar", 0x189, 0, {0, 0, 0, 8}, {0}, RESOURCE_CONDVAR},
        {"condvar of 2.41", 0x189, 2, {0, 0, 0, 16}, {2}, RESOURCE_CONDVAR},
        {"semaphore", 0x189, 0, {0}, {0, 3}, RESOURCE_SEMAPHORE},
        {"rwlock", 0x189, 3, {0, 0, 11, 0}, {3, 1, 0, 0, OWNER}, RESOURCE_RWLOCK, OWNER, .futex_offset = 8},
        {"a latch that counts a thread id", 0, 3, {0}, {3}, RESOURCE_FUTEX},
        {"a shared word that holds a thread id", 0x109, OWNER, {0}, {OWNER}, RESOURCE_FUTEX},
        {"a shared rwlock's first writer", 0x109, 2, {0, 0, 10, 0}, {2, 1, 0, 0, 0, 1}, RESOURCE_RWLOCK, .futex_offset = 8, .read_locked = true},
        {"a writer behind a writer behind readers", 0x189, 3, {0, 18, 0, 2}, {3}, RESOURCE_RWLOCK, .futex_offset = 12, .odd_word = true, .read_locked = true},
        {"a reader that lets a writer go first", 0x189, 14, {0}, {14, 0, 2, 1}, RESOURCE_RWLOCK, .read_locked = true},
        {"a writer that has not stored its id yet", 0x189, 3, {0, 0, 11, 0}, {3, 1}, RESOURCE_RWLOCK, .futex_offset = 8},
        {"a shared condvar of 2.41", 0x109, 40, {2, 0, 8, 17}, {41}, RESOURCE_CONDVAR},
        {"a shared 2 by the realtime clock", 0x109, 2, {0}, {2}, RESOURCE_LOCK_WORD},
        {"a shared 2", 0, 2, {0}, {2}, RESOURCE_LOCK_WORD},
        {"an rwlock's second writer", 0x189, 3, {0, 11, 0, 1}, {3, 0, 0, OWNER}, RESOURCE_RWLOCK, OWNER, .futex_offset = 12, .odd_word = true},
        {"a condvar's second futex", 0x189, 0, {0, 0, 8, 0}, {0}, RESOURCE_CONDVAR, .futex_offset = 4, .odd_word = true},
        {"a condvar before 2.33", 0x80, 0, {0, 0, 0, 8}, {0}, RESOURCE_CONDVAR},
        {"a condvar with a PI mutex", 0x8b, 5, {0}, {5}, RESOURCE_CONDVAR},
    };
    /* clang-format on */
    ARRAY_EACH (example, examples)
        check(GLIBC, 8, example);
}

TEST(glibc_objects_have_other_layouts_on_i386)
{
    /* clang-format off */
    static const struct example examples[] = {
        {"mutex", 0x80, 2, {0}, {2, 0, OWNER, 0, 1, 0, 7, 7}, RESOURCE_MUTEX, OWNER},
        {"a 64-bit mutex", 0x80, 2, {0}, {2, 0, OWNER, 1, 0}, RESOURCE_LOCK_WORD},
        {"rwlock", 0x189, 3, {0, 0, 11, 0}, {3, 1, 0, 0, 0, OWNER}, RESOURCE_RWLOCK, OWNER, .futex_offset = 8},
        {"semaphore", 0x189, 1, {0}, {1, 0, 0, 2}, RESOURCE_SEMAPHORE},
    };
    /* clang-format on */
    ARRAY_EACH (example, examples)
        check(GLIBC, 4, example);
}

TEST(glibc_objects_have_other_layouts_before_2_25)
{
    /* clang-format off */
    static const struct example examples[] = {
        {"mutex", 0x80, 2, {0}, {2, 0, OWNER, 1}, RESOURCE_MUTEX, OWNER},
        {"a mutex after a small number", 0x80, 2, {0, 0, 0, 1}, {2, 0, OWNER, 1}, RESOURCE_MUTEX, OWNER},
        {"a reader behind a writer", 0x80, 0, {0}, {0, 0, 1, 1, OWNER}, RESOURCE_RWLOCK, OWNER, .futex_offset = 8},
        {"a writer behind a writer", 0x80, 0, {0}, {0, 1, 1, OWNER}, RESOURCE_RWLOCK, OWNER, .futex_offset = 12, .odd_word = true},
        {"a reader after two wake-ups", 0x80, 2, {0}, {2, 0, 3, 1, OWNER}, RESOURCE_RWLOCK, OWNER, .futex_offset = 8},
        {"a writer after two wake-ups", 0x80, 2, {0}, {2, 0, 3, OWNER}, RESOURCE_RWLOCK, OWNER, .futex_offset = 12, .odd_word = true},
        {"a timed reader", 0x189, 0, {0}, {0, 0, 1, 0, OWNER}, RESOURCE_RWLOCK, OWNER, .futex_offset = 8, .timed = true},
        {"a shared rwlock", 0, 7, {0}, {7, 9, 1, 2, OWNER, 128}, RESOURCE_RWLOCK, OWNER, .futex_offset = 8},
        {"a writer behind readers", 0x80, 5, {0, 0, 2, 0}, {5, 0, 1}, RESOURCE_RWLOCK, .futex_offset = 12, .odd_word = true, .read_locked = true},
        {"a reader that lets a writer go first", 0x80, 0, {0, 0, 0, 1}, {0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 1}, RESOURCE_RWLOCK, .futex_offset = 8, .read_locked = true},
        {"an rwlock between writers", 0x80, 5, {0}, {6, 0, 2}, RESOURCE_RWLOCK, .futex_offset = 12, .odd_word = true},
        {"both a writer and readers", 0x80, 5, {0, 0, 0, 1}, {5, 0, 1, 1, OWNER}, RESOURCE_FUTEX},
        {"condvar", 0x80, 7, {0}, {7, 5, 0, 2, 0, 2, 0, 0x601040, 0, 6}, RESOURCE_CONDVAR, .futex_offset = 4, .odd_word = true},
        {"a condvar that is being signalled", 0x80, 7, {0, 0, 0, 1}, {7, 5, 0, 3, 0, 2, 0, 0x601040, 0, 6}, RESOURCE_CONDVAR, .futex_offset = 4, .odd_word = true},
        {"a condvar with a monotonic timeout", 0x89, 2, {0}, {2, 2, 0, 0, 0, 0, 0, 0x601040, 0, 5}, RESOURCE_CONDVAR, .futex_offset = 4, .odd_word = true, .timed = true},
        {"counters that do not add up", 0x80, 9, {0}, {9, 5, 0, 2, 0, 2, 0, 0x601040}, RESOURCE_FUTEX, .odd_word = true},
        {"barrier", 0x80, 2, {0}, {2, 0, 1, 3, 128}, RESOURCE_BARRIER},
        {"a shared word before two descriptors", 0, 77, {0}, {77, 0, 3, 4}, RESOURCE_FUTEX},
        {"semaphore", 0x80, 0, {0, 0, 0, 8}, {0, 2}, RESOURCE_SEMAPHORE},
        {"a timed semaphore", 0x189, 0, {0}, {0, 2}, RESOURCE_SEMAPHORE, .timed = true},
    };
    /* clang-format on */
    ARRAY_EACH (example, examples)
        check(OLD_GLIBC, 8, example);
}

TEST(a_condvar_of_2_41_whose_second_group_was_signalled_is_no_semaphore)
{
    /* After two broadcasts, each to two waiters. The futex is the ninth word. */
    static const uint32_t condvar[] = {12, 0, 2, 0, 0, 0, 8, 16, 0, 2};
    const uint64_t start = ADDRESS - 8 * sizeof *condvar;
    struct fake_memory fake = memory_around_futex(8);
    fake_memory_put(&fake, start, condvar, sizeof condvar);
    assert_int_equal(decode_wait(GLIBC, &fake, 0x189, 0).resource.kind, RESOURCE_CONDVAR);
    fake_memory_put_word(&fake, start, 0); /* no waits have begun, so it is other data */
    assert_int_equal(decode_wait(GLIBC, &fake, 0x189, 0).resource.kind, RESOURCE_SEMAPHORE);
}

TEST(a_wait_through_the_syscall_function_is_on_no_object_of_an_old_glibc)
{
    static const uint32_t like_rwlock[] = {5, 0, 1, 1, OWNER};
    static const char wrapper[] = "\x4c\x8b\x4c\x24\x08\x0f\x05"; /* mov 8(%rsp), %r9; syscall */
    struct fake_memory fake = memory_around_futex(8);
    struct call call = call_of(&fake, 0x80, 5);
    call.pc = ADDRESS + 1024;
    fake_memory_put(&fake, ADDRESS, like_rwlock, sizeof like_rwlock);
    assert_int_equal(decode_call(OLD_GLIBC, &fake, &call, false).resource.kind, RESOURCE_RWLOCK);
    fake_memory_put(&fake, call.pc - (sizeof wrapper - 1), wrapper, sizeof wrapper - 1);
    assert_int_equal(decode_call(OLD_GLIBC, &fake, &call, false).resource.kind, RESOURCE_FUTEX);
}

TEST(musl_objects_are_told_apart_by_arguments_and_layout)
{
    /* clang-format off */
    static const struct example examples[] = {
        {"a lock after a small number", 0x80, 2, {0, 0, 3, 0}, {2}, RESOURCE_LOCK_WORD},
        {"mutex", 0x80, 0x80000010, {0}, {0x80000010, 1}, RESOURCE_MUTEX, .futex_offset = 4},
        {"semaphore", 0x80, 0x80000000, {0}, {0x80000000, 1}, RESOURCE_SEMAPHORE},
        {"recursive mutex", 0x80, 0x80000000 | OWNER, {0, 0, 0, 1}, {0x80000000 | OWNER, 1}, RESOURCE_MUTEX, OWNER, .futex_offset = 4},
        {"abandoned mutex", 0x80, 0xc0000000, {0, 0, 0, 1}, {0xc0000000, 1}, RESOURCE_MUTEX, .futex_offset = 4, .owner_died = true},
        {"PI", 0x86, 0, {0, 0, 0, 8}, {0x80000000 | OWNER}, RESOURCE_MUTEX, OWNER, .futex_offset = 4},
        {"internal lock", 0x80, 0x80000002, {0}, {0x80000002}, RESOURCE_LOCK},
        {"rwlock with readers", 0x80, 0x80000002, {0}, {0x80000002, 1}, RESOURCE_RWLOCK, .read_locked = true},
        {"internal lock among other data", 0x80, 0x80000002, {0}, {0x80000002, 1, 0, 9}, RESOURCE_LOCK},
        {"older semaphore", 0x80, 0xffffffff, {0}, {0xffffffff, 1, 128}, RESOURCE_SEMAPHORE},
        {"rwlock", 0x80, 0xffffffff, {0}, {0xffffffff, 1}, RESOURCE_RWLOCK},
        {"a shared rwlock or semaphore", 0, 0xffffffff, {0}, {0xffffffff, 1}, RESOURCE_LOCK_WORD},
    };
    /* clang-format on */
    ARRAY_EACH (example, examples)
        check(MUSL, 8, example);
}

TEST(rust_objects_are_told_apart_by_arguments)
{
    /* clang-format off */
    static const struct example examples[] = {
        {"a 2, seen once", 0x89, 2, {0}, {2}, RESOURCE_LOCK_WORD},
        {"park", 0x89, 0xffffffff, {0}, {0xffffffff}, RESOURCE_PARK},
        {"a 2, seen twice", 0x89, 2, {0}, {2}, RESOURCE_LOCK, .repeated = true},
        {"RwLock", 0x89, 0x7fffffff, {0}, {0x7fffffff}, RESOURCE_RWLOCK},
        {"a writer behind readers", 0x89, 5, {0, 0, 0, 0x80000002}, {5}, RESOURCE_RWLOCK, .futex_offset = 4, .read_locked = true},
        {"a reader behind that writer", 0x89, 0xc0000002, {0}, {0xc0000002}, RESOURCE_RWLOCK, .read_locked = true},
        {"a counter after a small number", 0x89, 5, {0, 0, 0, 2}, {5}, RESOURCE_FUTEX},
        {"Condvar with a timeout", 0x89, 2, {0}, {2}, RESOURCE_CONDVAR, .timed = true, .repeated = true},
        {"a shared futex", 0x09, 0xffffffff, {0}, {0xffffffff}, RESOURCE_FUTEX},
    };
    /* clang-format on */
    ARRAY_EACH (example, examples)
        check(RUNTIMES(&rust_ops), 8, example);
}

TEST(go_threads_park_on_a_zero)
{
    /* clang-format off */
    static const struct example examples[] = {
        {"a note", 0x80, 0, {0}, {0}, RESOURCE_PARK},
        {"a note that looks like an old condvar", 0x80, 0, {0, 0, 0, 8}, {0}, RESOURCE_PARK},
        {"a mutex in C code", 0x80, 2, {0}, {2, 0, OWNER, 1}, RESOURCE_MUTEX, OWNER},
    };
    /* clang-format on */
    ARRAY_EACH (example, examples)
        check(RUNTIMES(&go_ops, &glibc_ops), 8, example);
}

TEST(a_musl_condvar_waiter_sleeps_on_its_own_stack)
{
    struct fake_memory fake = memory_around_futex(8);
    struct call call = call_of(&fake, 0x80, 2);
    call.sp = ADDRESS - 200;
    assert_int_equal(decode_call(MUSL, &fake, &call, false).resource.kind, RESOURCE_CONDVAR);
}

TEST(a_condvar_needs_a_stack_where_a_runtime_builds_locks_from_it)
{
    struct example untimed = {"", 0x189, 0, {0, 0, 0, 8}}, timed = untimed;
    timed.timed = true;
    assert_false(decode(GLIBC, 8, &timed).resource.needs_stack);
    assert_true(decode(RUNTIMES(&hotspot_ops, &glibc_ops), 8, &untimed).resource.needs_stack);
    assert_true(decode(RUNTIMES(&cpython_ops, &glibc_ops), 8, &timed).resource.needs_stack);
    assert_false(decode(RUNTIMES(&cpython_ops, &glibc_ops), 8, &untimed).resource.needs_stack);
}

static const uint32_t held_mutex[] = {2, 0, OWNER, 1};

TEST(a_futex_is_decoded_next_to_unmapped_memory)
{
    static const uint64_t starts[] = {ADDRESS, ADDRESS + sizeof held_mutex - FAKE_MEMORY_SIZE};
    ARRAY_EACH (start, starts) {
        struct fake_memory fake = {.start = *start, .pointer_size = 8};
        fake_memory_put(&fake, ADDRESS, held_mutex, sizeof held_mutex);
        assert_int_equal(decode_wait(GLIBC, &fake, 0x80, 2).owner, OWNER);
    }
}

TEST(an_unmapped_futex_has_no_kind)
{
    struct fake_memory fake = {.start = ADDRESS - FAKE_MEMORY_SIZE, .pointer_size = 8};
    assert_int_equal(decode_wait(GLIBC, &fake, 0x80, 2).resource.kind, RESOURCE_NONE);
}

static void take_mutex(struct fake_memory *fake)
{
    fake_memory_put(fake, ADDRESS, held_mutex, sizeof held_mutex);
}

TEST(a_mutex_that_is_between_owners_is_read_again)
{
    struct fake_memory fake = memory_around_futex(8);
    fake.after_read = take_mutex;
    assert_int_equal(decode_wait(GLIBC, &fake, 0x80, 2).owner, OWNER);
}

TEST(a_held_mutex_takes_one_read)
{
    struct fake_memory fake = memory_around_futex(8);
    take_mutex(&fake);
    decode_wait(GLIBC, &fake, 0x80, 2);
    assert_int_equal(fake.reads, 1);
}

static uint64_t signature_of(uint32_t value)
{
    return futex_signature(&(struct call){.args = {ADDRESS, 0x89, value}});
}

TEST(a_signature_tells_states_apart_but_not_counters)
{
    assert_int_equal(signature_of(40), signature_of(42));
    assert_int_not_equal(signature_of(2), signature_of(3));
    assert_int_not_equal(signature_of(40), signature_of(0x7fffffff));
    assert_int_not_equal(signature_of(0x80000040), signature_of(0xffffffff));
}

TEST(random_memory_names_no_owner)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        struct example noise = {"", 0x80, 2};
        ARRAY_EACH (word, noise.words)
            *word = (uint32_t)unit_random(&seed, UINT32_MAX);
        noise.words[0] = 2;
        assert_int_equal(decode(round % 2 ? GLIBC : MUSL, 8, &noise).owner, 0);
    }
}

/* Thread descriptors as read from running programs. Offsets are in bytes from their start. */
static const struct descriptor {
    size_t pointer_size;
    int tid, robust_head, futex_offset, futex;
} glibc_descriptors[] = {
    {8, 0x2d0, 0x2e0, -32, 0x2d0}, /* 2.17 to 2.41 */
    {4, 0x68, 0x6c, -20, 0x68},
    {8, 0x2d0, 0x2e0, -32, 0x628}, /* 2.43 */
    {4, 0x68, 0x6c, -20, 0x220},
};

/* Returns the value that a joiner waits on. */
static uint32_t put_descriptor(struct fake_memory *fake, const struct descriptor *layout,
                               uint32_t tid)
{
    uint64_t start = ADDRESS - layout->futex, head = start + layout->robust_head;
    size_t pointer = layout->pointer_size;
    *fake = memory_around_futex(pointer);
    fake_memory_put_pointer(fake, start, start);
    fake_memory_put_pointer(fake, start + 2 * pointer, start);
    fake_memory_put_word(fake, start + layout->tid, tid);
    fake_memory_put_pointer(fake, start + layout->tid + pointer, head);
    fake_memory_put_pointer(fake, head, head);
    fake_memory_put_pointer(fake, head + pointer, (uint64_t)layout->futex_offset);
    uint32_t value = layout->futex == layout->tid ? tid : 2;
    fake_memory_put_word(fake, ADDRESS, value);
    return value;
}

TEST(a_glibc_join_names_the_thread_whose_descriptor_holds_the_futex)
{
    static const uint32_t tids[] = {1, 2, 3, OWNER};
    static const uint32_t operations[] = {0, 0x09, 0x109};
    struct fake_memory fake;
    ARRAY_EACH (layout, glibc_descriptors) {
        ARRAY_EACH (tid, tids) {
            uint32_t value = put_descriptor(&fake, layout, *tid);
            ARRAY_EACH (operation, operations) {
                struct futex_object found = decode_wait(GLIBC, &fake, *operation, value);
                assert_int_equal(found.resource.kind, RESOURCE_JOIN);
                assert_int_equal(found.joined, *tid);
            }
        }
    }
}

TEST(a_join_that_has_ended_names_no_thread)
{
    static const uint32_t later_values[] = {0, 0xffffffff, OWNER + 1};
    struct fake_memory fake;
    ARRAY_EACH (layout, glibc_descriptors) {
        uint32_t value = put_descriptor(&fake, layout, OWNER);
        ARRAY_EACH (later, later_values) {
            fake_memory_put_word(&fake, ADDRESS, *later);
            struct futex_object found = decode_wait(GLIBC, &fake, 0x109, value);
            assert_int_equal(found.resource.kind, RESOURCE_JOIN);
            assert_int_equal(found.joined, 0);
        }
    }
}

/* In a static program, the heap follows the main thread's descriptor. */
TEST(a_futex_just_past_a_thread_descriptor_is_no_join)
{
    struct fake_memory fake;
    put_descriptor(&fake, &(struct descriptor){8, 0x2d0, 0x2e0, -32, 0x900}, OWNER);
    assert_int_equal(decode_wait(GLIBC, &fake, 0x109, 2).resource.kind, RESOURCE_LOCK_WORD);
}

TEST(a_musl_join_names_the_thread_whose_descriptor_holds_the_futex)
{
    for (size_t pointer = 4; pointer <= 8; pointer += 4) {
        struct fake_memory fake = memory_around_futex(pointer);
        uint64_t tid = ADDRESS - 8, start = tid - 6 * pointer;
        fake_memory_put_pointer(&fake, start, start);
        fake_memory_put_word(&fake, tid, OWNER);
        fake_memory_put_word(&fake, ADDRESS, 2);
        struct futex_object found = decode_wait(MUSL, &fake, 0x80, 2);
        assert_int_equal(found.resource.kind, RESOURCE_JOIN);
        assert_int_equal(found.joined, OWNER);
    }
}

TEST(a_malloc_arena_is_recognised_by_its_bins)
{
    static const struct {
        size_t pointer_size, first_bin;
    } arenas[] = {{8, 104}, {8, 112}, {4, 64}, {8, 24}, {4, 16}}; /* 2.17, 2.36 and 2.43 */
    ARRAY_EACH (arena, arenas) {
        /* A lock that lies a little before an arena is another lock. */
        for (size_t distance = 0; distance <= 32; distance += 32) {
            struct fake_memory fake = memory_around_futex(arena->pointer_size);
            size_t bin_size = 2 * arena->pointer_size;
            for (size_t i = 0; i < 127; i++) {
                uint64_t bin = ADDRESS + distance + arena->first_bin + i * bin_size;
                fake_memory_put_pointer(&fake, bin, bin - bin_size);
                fake_memory_put_pointer(&fake, bin + arena->pointer_size, bin - bin_size);
            }
            fake_memory_put_word(&fake, ADDRESS, 2);
            assert_int_equal(decode_wait(GLIBC, &fake, 0x80, 2).resource.kind,
                             distance ? RESOURCE_LOCK_WORD : RESOURCE_MALLOC_LOCK);
        }
    }
}
