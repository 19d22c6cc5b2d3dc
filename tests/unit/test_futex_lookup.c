/* futex_look_up() with the test's own process as the target. No thread blocks: the calls are made
 * up, and so is the state of the objects. */
#include "unit.h"

#include "collect/futex_lookup.h"
#include "fake_memory.h"
#include "runtime/readers/glibc_layouts.h"

#include <libelf.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

enum { NO_SUCH_TID = 1 << 22 }; /* ids are below the kernel's PID_MAX_LIMIT */
#define PAGE ((size_t)sysconf(_SC_PAGESIZE))

static struct target *open_self(target_list *targets)
{
    elf_version(EV_CURRENT);
    return target_for(targets, getpid(), gettid(), 0, true);
}

static void close_self(target_list *targets)
{
    target_free_all(targets);
    file_helper_stop();
}

static struct job look_up(struct target *target, uint64_t address, uint32_t operation,
                          uint32_t value)
{
    struct job job = {.kind = JOB_FUTEX,
                      .call = {.abi = ABI_X86_64, .args = {address, operation, value}}};
    futex_look_up(target, &job);
    return job;
}

static struct job look_up_mutex(struct target *target, void *at, uint32_t operation, pid_t owner)
{
    *(struct glibc_mutex *)at = (struct glibc_mutex){.lock = 2, .owner = owner, .nusers = 1};
    struct job job = look_up(target, (uintptr_t)at, operation, 2);
    assert_int_equal(job.detail.resource.kind, RESOURCE_MUTEX);
    return job;
}

static struct resource_id identity_at(struct target *target, void *at)
{
    return look_up_mutex(target, at, FUTEX_WAIT, gettid()).detail.resource.id;
}

static char *map_page(int flags, int fd, size_t offset)
{
    char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);
    assert_ptr_not_equal(page, MAP_FAILED);
    return page;
}

TEST(an_owner_is_gone_only_if_it_cannot_hold_the_lock)
{
    target_list targets = {0};
    struct target *target = open_self(&targets);
    const struct {
        uint32_t operation;
        pid_t in_mutex, owner;
        bool gone;
    } examples[] = {
        {FUTEX_WAIT_PRIVATE, gettid(), gettid(), false},
        {FUTEX_WAIT_PRIVATE, NO_SUCH_TID, NO_SUCH_TID, true},
        {FUTEX_WAIT_PRIVATE, 1, 0, false}, /* it may have been held across a fork */
        {FUTEX_WAIT, 1, 1, false},
        {FUTEX_WAIT, NO_SUCH_TID, NO_SUCH_TID, true},
    };
    ARRAY_EACH (example, examples) {
        struct glibc_mutex mutex;
        struct job job = look_up_mutex(target, &mutex, example->operation, example->in_mutex);
        assert_int_equal(job.owner, example->owner);
        assert_int_equal(job.owner_gone, example->gone);
    }
    close_self(&targets);
}

TEST(a_join_must_name_a_thread_of_the_process)
{
    target_list targets = {0};
    struct target *target = open_self(&targets);
    struct fake_memory fake = {.start = 0x10000, .pointer_size = 8};
    target->memory = fake_memory_reader(&fake);
    const uint64_t robust_list[] = {fake.start + 16, fake.start + 16, (uint64_t)-32};
    fake_memory_put(&fake, fake.start + 8, robust_list, sizeof robust_list);

    fake_memory_put_word(&fake, fake.start, gettid());
    struct resource join = look_up(target, fake.start, FUTEX_WAIT, gettid()).detail.resource;
    assert_int_equal(join.kind, RESOURCE_JOIN);
    assert_int_equal(join.peer.role, ROLE_EXITS);
    assert_int_equal(task_thread(join.peer.task), gettid());

    fake_memory_put_word(&fake, fake.start, NO_SUCH_TID);
    join = look_up(target, fake.start, FUTEX_WAIT, NO_SUCH_TID).detail.resource;
    assert_int_equal(join.kind, RESOURCE_FUTEX);
    assert_int_equal(join.peer.role, ROLE_NONE);
    close_self(&targets);
}

TEST(an_object_in_a_shared_file_is_identified_by_its_offset)
{
    int fd = memfd_create("locks", MFD_CLOEXEC);
    assert_int_equal(ftruncate(fd, (off_t)(2 * PAGE)), 0);
    char *first = map_page(MAP_SHARED, fd, PAGE), *second = map_page(MAP_SHARED, fd, PAGE);
    char *copy = map_page(MAP_PRIVATE, fd, PAGE);
    target_list targets = {0};
    struct target *target = open_self(&targets);

    struct resource_id id = identity_at(target, first + 64);
    assert_int_equal(id.scope, SCOPE_SHARED_MEMORY);
    assert_int_equal(id.id, PAGE + 64);
    assert_int_equal(resource_id_hash(identity_at(target, second + 64)), resource_id_hash(id));
    assert_int_equal(identity_at(target, copy + 64).scope, SCOPE_NONE);
    struct job private_call = look_up_mutex(target, first + 64, FUTEX_WAIT_PRIVATE, gettid());
    assert_int_equal(private_call.detail.resource.id.scope, SCOPE_NONE);

    close_self(&targets);
    munmap(first, PAGE);
    munmap(second, PAGE);
    munmap(copy, PAGE);
    close(fd);
}

TEST(anonymous_and_sysv_shared_memory_have_identities_of_their_own)
{
    int segment = shmget(IPC_PRIVATE, PAGE, 0600);
    if (segment < 0)
        skip();
    char *pages[] = {map_page(MAP_SHARED | MAP_ANONYMOUS, -1, 0),
                     map_page(MAP_SHARED | MAP_ANONYMOUS, -1, 0), shmat(segment, NULL, 0)};
    char *same_segment = shmat(segment, NULL, 0);
    shmctl(segment, IPC_RMID, NULL);
    target_list targets = {0};
    struct target *target = open_self(&targets);

    ARRAY_EACH (page, pages) {
        assert_int_equal(identity_at(target, *page).scope, SCOPE_SHARED_MEMORY);
        for (char **other = pages; other < page; other++)
            assert_int_not_equal(identity_at(target, *page).space,
                                 identity_at(target, *other).space);
    }
    assert_int_equal(identity_at(target, same_segment).space, identity_at(target, pages[2]).space);

    close_self(&targets);
    ARRAY_EACH (page, pages)
        munmap(*page, PAGE);
    munmap(same_segment, PAGE);
}

/* Makes the mappings old enough to be read again on a miss, but not for their age alone. */
static nanos age_mappings(struct target *target)
{
    target->mapped_at = clock_now() - 100 * MILLISECOND;
    target->mapping_cost = 0;
    return target->mapped_at;
}

TEST(the_mappings_are_read_again_once_for_each_new_page)
{
    target_list targets = {0};
    struct target *target = open_self(&targets);
    target_refresh(target);
    char *shared = map_page(MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char *private = map_page(MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    age_mappings(target);
    assert_int_equal(identity_at(target, shared).scope, SCOPE_SHARED_MEMORY);
    age_mappings(target);
    assert_int_equal(identity_at(target, private).scope, SCOPE_NONE);

    nanos mapped_at = age_mappings(target);
    target_shared_identity(target, (uintptr_t)shared, true);
    target_shared_identity(target, (uintptr_t) private, true);
    assert_int_equal(target->mapped_at, mapped_at);

    close_self(&targets);
    munmap(shared, PAGE);
    munmap(private, PAGE);
}
