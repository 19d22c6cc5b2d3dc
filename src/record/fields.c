#include "threadtop/record/fields.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_WATCH (SECOND * 86400 * 3650)
#define LARGEST (INT64_C(1) << 61)

enum { MAX_CPUS = INT16_MAX, MAX_ID = INT32_MAX, MAX_SIGNAL = 127 };

enum type {
    NUMBER,  /* any integer member */
    COUNTER, /* the same, written as its change */
    CHOICE,  /* an enum, written as one of `names` */
    FLAG,
    LETTER,
    REAL,
    TEXT,
    STACK,
};

struct field {
    const char *key;
    size_t offset, size;
    enum type type;
    int64_t min, max;
    const char *const *names;
};

static const char *const events[] = {"found", "born", "changed", "gone"};
static const char *const freezers[] = {"unknown", "thawed", "frozen"};
static const char *const command_phases[] = {"none", "running", "ended"};
static const char *const statuses[] = {"unread", "outside", "inside"};
static const char *const abis[] = {"other", "x86_64", "i386", "aarch64"};
static const char *const resources[RESOURCE_KINDS] = {
    [RESOURCE_NONE] = "none",           [RESOURCE_FUTEX] = "futex",
    [RESOURCE_LOCK_WORD] = "lock_word", [RESOURCE_LOCK] = "lock",
    [RESOURCE_MUTEX] = "mutex",         [RESOURCE_RWLOCK] = "rwlock",
    [RESOURCE_BARRIER] = "barrier",     [RESOURCE_CONDVAR] = "condvar",
    [RESOURCE_SEMAPHORE] = "semaphore", [RESOURCE_JOIN] = "join",
    [RESOURCE_PARK] = "park",           [RESOURCE_FILE] = "file",
    [RESOURCE_TERMINAL] = "terminal",   [RESOURCE_EVENT] = "event",
    [RESOURCE_PIPE] = "pipe",           [RESOURCE_STDIN] = "stdin",
    [RESOURCE_OWN_PIPE] = "own_pipe",   [RESOURCE_OUTBOUND] = "outbound",
    [RESOURCE_ACCEPTED] = "accepted",   [RESOURCE_BOUND] = "bound",
    [RESOURCE_SOCKET] = "socket",       [RESOURCE_MALLOC_LOCK] = "malloc_lock",
};

#define AT(member) offsetof(OWNER, member), sizeof(((OWNER *)0)->member)
#define ONE_OF(names) CHOICE, 0, ARRAY_LEN(names) - 1, names
#define DETAIL_FIELDS                                                                              \
    {"object", AT(detail.resource.kind), ONE_OF(resources)},                                       \
        {"timed", AT(detail.resource.timed), FLAG},                                                \
        {"writing", AT(detail.resource.writing), FLAG},                                            \
        {"disguised", AT(detail.resource.needs_stack), FLAG},                                      \
        {"address", AT(detail.resource.address), NUMBER, INT64_MIN, INT64_MAX},                    \
        {"peer", AT(detail.resource.peer), NUMBER, 0, MAX_ID},                                     \
        {"target", AT(detail.resource.name), TEXT},                                                \
    {                                                                                              \
        "stack", AT(detail.stack), STACK                                                           \
    }

#define OWNER struct sample
static const struct field sample_fields[] = {
    {"sample", AT(time), COUNTER, 0, LONGEST_WATCH},
    {"period", AT(period), NUMBER, 0, 3600 * SECOND},
    {"slowed", AT(slowed), FLAG},
    {"own", AT(own_cpu), COUNTER, 0, LARGEST},
    {"cpu", AT(cpu), NUMBER, 0, MAX_CPUS},
    {"wall", AT(wall), NUMBER, 0, UINT32_MAX *INT64_C(16)},
    {"cpus", AT(machine.cpus), NUMBER, 0, MAX_CPUS},
    {"busy", AT(machine.busy), NUMBER, -1, LARGEST},
    {"steal", AT(machine.steal), NUMBER, -1, LARGEST},
    {"load", AT(machine.load), REAL, -1, MAX_ID},
    {"command", AT(command.phase), ONE_OF(command_phases)},
    {"status", AT(command.status), NUMBER, 0, UINT8_MAX},
    {"signal", AT(command.signal), NUMBER, 0, MAX_SIGNAL},
    {"interrupted", AT(command.interrupted), FLAG},
};
#undef OWNER

#define OWNER struct process_sample
static const struct field process_fields[] = {
    {"process", AT(pid), NUMBER, 1, MAX_ID},
    {"event", AT(event), ONE_OF(events)},
    {"name", AT(name), TEXT},
    {"run", AT(cpu), COUNTER, 0, LARGEST},
    {"cpus", AT(cpus), NUMBER, 0, MAX_CPUS},
    {"gaps", AT(missing_sources), NUMBER, 0, MAX_ID},
    {"quota", AT(quota.cpus), REAL, 0, MAX_ID},
    {"periods", AT(quota.periods), COUNTER, 0, LARGEST},
    {"throttled", AT(quota.throttled), COUNTER, 0, LARGEST},
    {"dumper", AT(dumper), NUMBER, 0, MAX_ID},
    {"signal", AT(signal), NUMBER, 0, MAX_SIGNAL},
};
#undef OWNER

#define OWNER struct thread_sample
static const struct field thread_fields[] = {
    {"thread", AT(tid), NUMBER, 1, MAX_ID},
    {"pid", AT(pid), NUMBER, 0, MAX_ID},
    {"event", AT(event), ONE_OF(events)},
    {"name", AT(name), TEXT},
    {"state", AT(letter), LETTER},
    {"run", AT(counters.run), COUNTER, 0, LARGEST},
    {"queued", AT(counters.queued), COUNTER, 0, LARGEST},
    {"switches", AT(counters.switches), COUNTER, 0, LARGEST},
    {"system", AT(system), COUNTER, 0, LARGEST},
    {"unsure", AT(unsure), NUMBER, 0, LONGEST_WATCH},
    {"cpu", AT(cpu), NUMBER, 0, MAX_CPUS},
    {"tickless", AT(tickless), FLAG},
    {"brief", AT(brief), FLAG},
    {"freezer", AT(condition.freezer), ONE_OF(freezers)},
    {"dumping_core", AT(condition.dumping_core), FLAG},
    {"kernel_thread", AT(condition.kernel_thread), FLAG},
    {"affinity", AT(affinity.id), NUMBER, INT32_MIN, INT32_MAX},
    {"cpus", AT(affinity.cpus), NUMBER, 0, MAX_CPUS},
    {"wchan", AT(wchan), TEXT},
    {"call", AT(call.status), ONE_OF(statuses)},
    {"abi", AT(call.abi), ONE_OF(abis)},
    {"syscall", AT(call.number), NUMBER, 0, MAX_ID},
    {"subcall", AT(call.args[0]), NUMBER, 0, UINT32_MAX},
    DETAIL_FIELDS,
};
#undef OWNER

#define OWNER struct late_detail
static const struct field detail_fields[] = {{"note", AT(tid), NUMBER, 1, MAX_ID}, DETAIL_FIELDS};
#undef OWNER

#define OWNER struct lock_reading
static const struct field lock_fields[] = {
    {"lock", AT(address), NUMBER, INT64_MIN, INT64_MAX},
    {"pid", AT(pid), NUMBER, 0, MAX_ID},
    {"asked", AT(asked), COUNTER, 0, LONGEST_WATCH},
    {"owner", AT(owner), NUMBER, 0, MAX_ID},
    {"owner_gone", AT(owner_gone), FLAG},
};
#undef OWNER

#define OWNER struct cpu_sample
static const struct field cpu_sample_fields[] = {{"hit", AT(tid), NUMBER, 1, MAX_ID},
                                                 {"stack", AT(stack), STACK}};
#undef OWNER

/* The key is the frame's number here. */
#define OWNER struct frame
static const struct field frame_fields[] = {
    {"new_frame", AT(key), NUMBER, 1, MAX_ID},
    {"function", AT(function), TEXT},
    {"module", AT(module), TEXT},
    {"offset", AT(offset), NUMBER, INT64_MIN, INT64_MAX},
    {"file", AT(file), TEXT},
    {"line", AT(line), NUMBER, INT32_MIN, MAX_ID},
    {"inlined", AT(inlined), FLAG},
};
#undef OWNER

const struct kind sample_kind = {sample_fields, ARRAY_LEN(sample_fields)};
const struct kind process_kind = {process_fields, ARRAY_LEN(process_fields)};
const struct kind thread_kind = {thread_fields, ARRAY_LEN(thread_fields)};
const struct kind detail_kind = {detail_fields, ARRAY_LEN(detail_fields)};
const struct kind lock_kind = {lock_fields, ARRAY_LEN(lock_fields)};
const struct kind cpu_sample_kind = {cpu_sample_fields, ARRAY_LEN(cpu_sample_fields)};
const struct kind frame_kind = {frame_fields, ARRAY_LEN(frame_fields)};

#define FIELD_EACH(field, kind)                                                                    \
    for (const struct field *field = (kind)->fields; field < (kind)->fields + (kind)->count;       \
         field++)

const char *kind_key(const struct kind *kind)
{
    return kind->fields->key;
}

static int64_t get_number(const struct field *field, const void *member)
{
    return field->size == sizeof(int64_t) ? *(const int64_t *)member : *(const int32_t *)member;
}

static void set_text(void *member, const char *text)
{
    free(*(char **)member);
    *(char **)member = text ? mem_strdup(text) : NULL;
}

static bool is_same(const struct field *field, const void *old, const void *new)
{
    if (field->type != TEXT)
        return memcmp(old, new, field->size) == 0;
    const char *a = *(const char *const *)old, *b = *(const char *const *)new;
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static json_t *encode(const struct field *field, const struct coder *coder, const void *old,
                      const void *new)
{
    switch (field->type) {
    case NUMBER:
        return json_integer(get_number(field, new));
    case COUNTER:
        return json_integer(get_number(field, new) - get_number(field, old));
    case CHOICE:
        return json_string(field->names[get_number(field, new)]);
    case FLAG:
        return json_boolean(*(const bool *)new);
    case LETTER:
        return json_text((char[]){*(const char *)new, '\0'});
    case REAL:
        return json_real(*(const double *)new);
    case TEXT:
        return json_text(*(const char *const *)new);
    case STACK:
        break;
    }
    const struct stack *stack = *(const struct stack *const *)new;
    return stack ? json_integer(coder->number_of(coder->context, stack)) : json_null();
}

json_t *fields_encode(const struct kind *kind, const struct coder *coder, void *state,
                      const void *entry)
{
    json_t *line = json_object();
    FIELD_EACH (field, kind) {
        void *old = (char *)state + field->offset;
        const void *new = (const char *)entry + field->offset;
        if (field != kind->fields && is_same(field, old, new))
            continue;
        json_object_set_new_nocheck(line, field->key, encode(field, coder, old, new));
        if (field->type == TEXT)
            set_text(old, *(const char *const *)new);
        else
            memcpy(old, new, field->size);
    }
    return line;
}

static bool decode_number(const struct field *field, const json_t *value, void *member)
{
    int64_t number = json_integer_value(value);
    bool good = json_is_integer(value);
    if (field->type == COUNTER) {
        good &= !__builtin_add_overflow(number, get_number(field, member), &number);
    } else if (field->type == CHOICE) {
        good = json_is_string(value);
        for (number = 0; good && number <= field->max &&
                         strcmp(field->names[number], json_string_value(value)) != 0;)
            number++;
    }
    if (!good || number < field->min || number > field->max)
        return false;
    if (field->size == sizeof(int64_t))
        *(int64_t *)member = number;
    else
        *(int32_t *)member = (int32_t)number;
    return true;
}

static bool decode(const struct field *field, const struct coder *coder, const json_t *value,
                   void *member)
{
    const char *text = json_string_value(value);
    double real = json_number_value(value);
    switch (field->type) {
    case FLAG:
        *(bool *)member = json_is_true(value);
        return json_is_boolean(value);
    case LETTER:
        *(char *)member = (char)(text ? *text : '\0');
        return text && isalpha((unsigned char)*text) && !text[1];
    case REAL:
        *(double *)member = real;
        return json_is_number(value) && real >= (double)field->min && real <= (double)field->max;
    case TEXT:
        set_text(member, text);
        return text || json_is_null(value);
    case STACK:
        *(const struct stack **)member = coder->stack_of(coder->context, json_integer_value(value));
        return *(const struct stack **)member || json_is_null(value);
    default:
        return decode_number(field, value, member);
    }
}

/* A line has few of its kind's fields, so this goes by the line. Other keys are passed over. */
bool fields_decode(const struct kind *kind, const struct coder *coder, void *state,
                   const json_t *line, struct error *error)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)line, key, value) {
        FIELD_EACH (field, kind) {
            if (*key != *field->key || strcmp(key, field->key) != 0)
                continue;
            if (!decode(field, coder, value, (char *)state + field->offset))
                return FAIL(error, "\"%s\" has a value that cannot be", key);
            break;
        }
    }
    return true;
}

void fields_detach(const struct kind *kind, void *copy, struct arena *arena)
{
    FIELD_EACH (field, kind) {
        if (field->type != TEXT)
            continue;
        char **text = (char **)((char *)copy + field->offset);
        *text = arena_strdup(arena, *text);
    }
}

void fields_clear(const struct kind *kind, void *state)
{
    FIELD_EACH (field, kind)
        if (field->type == TEXT)
            set_text((char *)state + field->offset, NULL);
}

void *states_get(struct states *states, const struct kind *kind, pid_t id, size_t size)
{
    void *state = map_get(&states->by_id, (uint64_t)id);
    if (!state)
        map_put(&states->by_id, (uint64_t)id, state = mem_zeroed(1, size));
    states->kind = kind;
    return state;
}

void states_forget(struct states *states, pid_t id)
{
    void *state = map_get(&states->by_id, (uint64_t)id);
    if (state)
        fields_clear(states->kind, state);
    map_remove(&states->by_id, (uint64_t)id);
    free(state);
}

void states_forget_threads(struct states *threads, pid_t pid)
{
    VEC(pid_t) ids = {0};
    size_t cursor = 0;
    for (const struct thread_sample *thread; (thread = map_next(&threads->by_id, &cursor));)
        if (thread->pid == pid)
            VEC_PUSH(ids, thread->tid);
    VEC_EACH (id, ids)
        states_forget(threads, *id);
    VEC_FREE(ids);
}

void states_free(struct states *states)
{
    size_t cursor = 0;
    for (void *state; (state = map_next(&states->by_id, &cursor));)
        fields_clear(states->kind, state);
    map_free_all(&states->by_id);
}
