#include "unit.h"

#include "threadtop/inspect/futex.h"
#include "threadtop/inspect/target.h"

#include <string.h>

#define ADDRESS 0x7f0000001000
#define OWNER 4242

struct example {
    const char *what;
    unsigned runtime;
    uint32_t operation, value;
    uint32_t before[FUTEX_BEFORE], words[FUTEX_WORDS - FUTEX_BEFORE];
    enum object_kind kind;
    pid_t owner;
};

static struct futex_verdict decode(const struct example *example, bool repeated)
{
    struct futex_look look = {{CALL_INSIDE,
                               ABI_X86_64,
                               X86_FUTEX,
                               {ADDRESS, 0x7f4200000000 | example->operation, example->value}},
                              example->runtime,
                              repeated};
    memcpy(look.words, example->before, sizeof example->before);
    memcpy(look.words + FUTEX_BEFORE, example->words, sizeof example->words);
    return futex_decode(&look);
}

TEST(futexes_are_told_apart_by_arguments_and_layout)
{
    /* clang-format off */
    static const struct example examples[] = {
        {"mutex", RUNTIME_GLIBC, 0x80, 2, {0}, {2, 0, OWNER, 1}, OBJECT_MUTEX, OWNER},
        {"timed mutex", RUNTIME_GLIBC, 0x189, 2, {0}, {2, 0, OWNER, 1}, OBJECT_MUTEX, OWNER},
        {"robust", RUNTIME_GLIBC, 0, 0x80000000 | OWNER, {0}, {0x80000000 | OWNER, 1, OWNER, 1, 144}, OBJECT_MUTEX, OWNER},
        {"PI", RUNTIME_GLIBC, 0x86, 77, {0}, {0x80000000 | OWNER}, OBJECT_MUTEX, OWNER},
        {"a bare 2", RUNTIME_GLIBC, 0x80, 2, {0}, {2}, OBJECT_LOCK_WORD},
        {"stdio", RUNTIME_GLIBC, 0x80, 2, {0}, {2, 1, 0x5a3ff6c0, 0x7f42}, OBJECT_LOCK_WORD},
        {"barrier", RUNTIME_GLIBC, 0x80, 2, {0, 0, 0, 3}, {2, 2, 0, 2}, OBJECT_BARRIER},
        {"condvar", RUNTIME_GLIBC, 0x189, 0, {0, 0, 0, 8}, {0}, OBJECT_CONDVAR},
        {"condvar of 2.41", RUNTIME_GLIBC, 0x189, 2, {0, 0, 0, 16}, {2}, OBJECT_CONDVAR},
        {"semaphore", RUNTIME_GLIBC, 0x189, 0, {0}, {0, 3}, OBJECT_SEMAPHORE},
        {"rwlock", RUNTIME_GLIBC, 0x189, 3, {0, 0, 11, 0}, {3, 1, 0, 0, OWNER}, OBJECT_RWLOCK, OWNER},
        {"join", RUNTIME_GLIBC, 0x109, OWNER, {0}, {OWNER}, OBJECT_JOIN},
        {"a join that has ended", RUNTIME_GLIBC, 0x109, OWNER, {0, 0, 0, 8}, {0}, OBJECT_JOIN},
        {"a join whose stack is reused", RUNTIME_GLIBC, 0x109, OWNER, {0, 0, 0x5a3ff6c0, 0x7f42}, {OWNER + 1}, OBJECT_JOIN},
        {"a join whose stack is free", RUNTIME_GLIBC, 0x109, OWNER, {0, 0, 0xa3f5d0c8, 0x7fd6}, {0xffffffff}, OBJECT_JOIN},
        {"a shared condvar of 2.41", RUNTIME_GLIBC, 0x109, 40, {2, 0, 8, 17}, {41}, OBJECT_CONDVAR},
        {"join of 2.43", RUNTIME_GLIBC, 0x109, 2, {0}, {2}, OBJECT_JOIN},
        {"a shared 2", RUNTIME_GLIBC, 0, 2, {0}, {2}, OBJECT_LOCK_WORD},
        {"Rust, seen once", RUNTIME_GLIBC, 0x89, 2, {0}, {2}, OBJECT_LOCK_WORD},
        {"Rust's park", RUNTIME_GLIBC, 0x89, 0xffffffff, {0}, {0xffffffff}, OBJECT_PARK},
        {"musl's mutex", RUNTIME_MUSL, 0x80, 0x80000010, {0}, {0x80000010, 1}, OBJECT_MUTEX},
        {"musl's semaphore", RUNTIME_MUSL, 0x80, 0x80000000, {0}, {0x80000000, 1}, OBJECT_SEMAPHORE},
        {"Go", RUNTIME_GO, 0x80, 0, {0}, {0}, OBJECT_PARK},
    };
    /* clang-format on */
    ARRAY_EACH (example, examples) {
        struct futex_verdict verdict = decode(example, false);
        if (verdict.object.kind != example->kind || verdict.owner != example->owner)
            fail_msg("%s is kind %d, owned by %d", example->what, verdict.object.kind,
                     verdict.owner);
    }
}

TEST(a_rust_futex_that_is_waited_on_twice_with_2_is_a_lock)
{
    const struct example mutex = {"", RUNTIME_GLIBC, 0x89, 2, {0}, {2}};
    assert_int_equal(decode(&mutex, true).object.kind, OBJECT_LOCK);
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
