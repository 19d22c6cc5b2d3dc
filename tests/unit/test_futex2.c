/* The arguments of futex_wait and futex_waitv, on fake memory. */
#include "unit.h"

#include "fake_memory.h"
#include "runtime/readers/runtime_ops.h"

#include <string.h>

enum { NR_FUTEX_WAITV = 449, NR_FUTEX_WAIT = 455, SHARED = 2, PRIVATE = 0x82 };
enum { ARRAY = 0x10000, FUTEX = ARRAY + 0x100, TIMEOUT = 0x20000 };

struct element {
    uint64_t value, address;
    uint32_t flags, reserved;
};

static struct call call_of(int number, const uint64_t args[CALL_ARGS])
{
    struct call call = {.status = CALL_INSIDE, .abi = ABI_X86_64, .number = number};
    memcpy(call.args, args, sizeof call.args);
    return call;
}

static struct futex_object decode(struct call call, struct element first)
{
    struct fake_memory fake = {.start = ARRAY, .pointer_size = sizeof(uint64_t)};
    fake_memory_put(&fake, ARRAY, &first, sizeof first);
    struct memory memory = fake_memory_reader(&fake);
    const struct runtime_ops *runtimes[] = {&glibc_ops, &rust_ops};
    return futex_decode((struct runtime_set){runtimes, ARRAY_LEN(runtimes)}, &memory, &call, false);
}

static struct call futex_wait(uint64_t flags, uint64_t timeout)
{
    return call_of(NR_FUTEX_WAIT, (uint64_t[]){FUTEX, LOCK_CONTENDED, UINT32_MAX, flags, timeout});
}

static struct call futex_waitv(uint64_t length, uint64_t timeout)
{
    return call_of(NR_FUTEX_WAITV, (uint64_t[]){ARRAY, length, 0, timeout, CLOCK_REALTIME});
}

TEST(futex2_calls_give_their_address_value_flags_and_timeout)
{
    for (int variant = 0; variant < 4; variant++) {
        uint32_t flags = variant & 1 ? SHARED : PRIVATE;
        uint64_t timeout = variant & 2 ? TIMEOUT : 0;
        struct call calls[] = {futex_wait(flags, timeout), futex_waitv(1, timeout)};
        ARRAY_EACH (call, calls) {
            struct futex_object object = decode(
                *call, (struct element){.value = LOCK_CONTENDED, .address = FUTEX, .flags = flags});
            assert_int_equal(object.resource.kind, RESOURCE_LOCK_WORD);
            assert_int_equal(object.resource.address, FUTEX);
            assert_int_equal(object.resource.timed, timeout != 0);
            assert_int_equal(object.shared, flags == SHARED);
        }
    }
}

TEST(an_array_of_futexes_that_has_been_overwritten_gives_no_object)
{
    const struct element overwritten[] = {
        {0},
        {.address = FUTEX, .flags = PRIVATE, .reserved = 1},
        {.address = FUTEX, .flags = 0x7f00 | PRIVATE},
        {.address = FUTEX + 1, .flags = PRIVATE},
    };
    ARRAY_EACH (element, overwritten)
        assert_int_equal(decode(futex_waitv(2, 0), *element).resource.kind, RESOURCE_NONE);
}

TEST(waits_on_one_and_on_several_futexes_do_not_share_a_look_up)
{
    struct call one = futex_waitv(1, 0), several = futex_waitv(2, 0);
    assert_int_not_equal(futex_signature(&one), futex_signature(&several));
}
