/* The numbers of every architecture are built in, since a recording may come from another one. */
#include "threadtop/evidence/syscalls.h"

#include "threadtop/base/mem.h"

#include <string.h>

/* i386's socketcall and ipc each number the calls that they stand for. */
enum numbering { BY_X86_64, BY_I386, BY_AARCH64, BY_SOCKETCALL, BY_IPC, NUMBERINGS };

enum {
    FIRST_COMMON_NUMBER = 424, /* from here on, all architectures use the same numbers */
    MAX_NUMBERS = 512,         /* a higher one in syscall_numbers.def does not compile */
    IPC_CALL_MASK = 0xffff,    /* the rest of ipc's first argument is a version */
};

#define NUMBER(numbering, number, name)
#define NAME(name) ID_##name,
enum syscall_id {
    ID_NONE,
#include "syscall_numbers.def"
    SYSCALL_IDS,
};
#undef NAME

/* Sorted, as the generator writes them. */
#define NAME(name) [ID_##name] = #name,
static const char *const names[SYSCALL_IDS] = {
#include "syscall_numbers.def"
};
#undef NAME
#undef NUMBER

#define NAME(name)
#define NUMBER(numbering, number, name) [BY_##numbering][number] = ID_##name,
static const uint16_t ids[NUMBERINGS][MAX_NUMBERS] = {
#include "syscall_numbers.def"
};

#define SYSCALL(name, classes) [ID_##name] = (classes),
static const uint64_t flags[SYSCALL_IDS] = {
#include "syscalls.def"
};

static enum syscall_id id_by_number(enum numbering numbering, uint32_t number)
{
    return number < MAX_NUMBERS ? ids[numbering][number] : ID_NONE;
}

static enum syscall_id id_on_i386(const struct call *call)
{
    enum syscall_id id = id_by_number(BY_I386, (uint32_t)call->number);
    if (id == ID_socketcall)
        return id_by_number(BY_SOCKETCALL, (uint32_t)call->args[0]);
    if (id == ID_ipc)
        return id_by_number(BY_IPC, call->args[0] & IPC_CALL_MASK);
    return id;
}

static enum syscall_id id_of(const struct call *call)
{
    if (call->status != CALL_INSIDE)
        return ID_NONE;
    uint32_t number = (uint32_t)call->number;
    if (call->abi == ABI_X86_64 || number >= FIRST_COMMON_NUMBER)
        return id_by_number(BY_X86_64, number);
    if (call->abi == ABI_AARCH64)
        return id_by_number(BY_AARCH64, number);
    return call->abi == ABI_I386 ? id_on_i386(call) : ID_NONE;
}

const char *call_name(const struct call *call)
{
    return names[id_of(call)];
}

uint64_t call_flags(const struct call *call)
{
    return flags[id_of(call)];
}

static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, *(const char *const *)entry);
}

uint64_t call_flags_by_name(const char *name)
{
    if (!name)
        return 0;
    /* The first entry is the NULL of ID_NONE. */
    const char *const *entry =
        bsearch(name, names + 1, ARRAY_LEN(names) - 1, sizeof *names, compare_name);
    return entry ? flags[entry - names] : 0;
}

bool call_is_multiplexed(const struct call *call)
{
    if (call->abi != ABI_I386)
        return false;
    enum syscall_id id = id_by_number(BY_I386, (uint32_t)call->number);
    return id == ID_socketcall || id == ID_ipc;
}
