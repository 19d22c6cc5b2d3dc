/* The kinds of line in a recording. To add evidence, add a row here and to doc/recording.md. */
#include "line_kinds.h"

#define LONGEST_WATCH (SECOND * 86400 * 3650)
#define LARGEST (INT64_C(1) << 61)

enum { MAX_CPUS = INT16_MAX, MAX_ID = INT32_MAX, MAX_SIGNAL = 127 };

/* clang-format off */
static const char *const events[] = {
    [EVENT_FOUND] = "found", [EVENT_BORN] = "born", [EVENT_CHANGED] = "changed", [EVENT_GONE] = "gone"};
static const char *const freezers[] = {
    [FREEZER_UNKNOWN] = "unknown", [FREEZER_THAWED] = "thawed", [FREEZER_FROZEN] = "frozen"};
static const char *const command_phases[] = {
    [COMMAND_NONE] = "none", [COMMAND_RUNNING] = "running", [COMMAND_ENDED] = "ended"};
static const char *const call_statuses[] = {
    [CALL_UNREAD] = "unread", [CALL_OUTSIDE] = "outside", [CALL_INSIDE] = "inside"};
static const char *const abis[] = {
    [ABI_OTHER] = "other", [ABI_X86_64] = "x86_64", [ABI_I386] = "i386", [ABI_AARCH64] = "aarch64"};
static const char *const task_kinds[] = {
    [TASK_NONE] = "none", [TASK_THREAD] = "thread", [TASK_PROCESS] = "process"};
static const char *const scopes[] = {
    [SCOPE_NONE] = "none", [SCOPE_PRIVATE_MEMORY] = "private_memory",
    [SCOPE_SHARED_MEMORY] = "shared_memory", [SCOPE_INODE] = "inode"};
static const char *const roles[] = {
    [ROLE_NONE] = "none", [ROLE_HOLDS] = "holds", [ROLE_READS] = "reads", [ROLE_WRITES] = "writes",
    [ROLE_EXITS] = "exits"};
static const char *const instructions[] = {
    [INSTRUCTION_ORDINARY] = "ordinary", [INSTRUCTION_ATOMIC] = "atomic", [INSTRUCTION_SPIN] = "spin"};
static const char *const waker_kinds[] = {
    [WAKER_THREAD] = "thread", [WAKER_HARD_INTERRUPT] = "hard_interrupt", [WAKER_SOFT_INTERRUPT] = "soft_interrupt"};
static const char *const children[] = {
    [CHILDREN_IGNORED] = "ignored", [CHILDREN_REQUESTED] = "requested", [CHILDREN_DETECTED] = "detected"};
/* Version 1 has the sum of these bits, so their values must stay. */
static const struct named_bit missing_sources[] = {
    {MISSING_SYSCALL_OWNER, "syscall_owner"}, {MISSING_SYSCALL_PTRACE, "syscall_ptrace"},
    {MISSING_SYSCALL_ABSENT, "syscall_absent"}, {MISSING_WCHAN, "wchan"}, {MISSING_PERF, "perf"},
    {MISSING_GOROUTINES, "goroutines"}, {MISSING_STALLED, "resources"}, {MISSING_SYMBOLS, "stacks"},
    {MISSING_SCHEDSTAT, "schedstat"}, {MISSING_DEBUG_INFO, "debug_info"}, {MISSING_FILES, "files"},
    {MISSING_PERF_RINGS, "perf_rings"}, {MISSING_JAVA, "java"}, {MISSING_PYTHON, "python"},
    {MISSING_VIRTUAL_THREADS, "virtual_threads"}, {0}};

#define AT(member) offsetof(OWNER, member), sizeof(((OWNER *)0)->member)
#define ANY_NUMBER FIELD_NUMBER, INT64_MIN, INT64_MAX
#define ONE_OF(list) FIELD_CHOICE, 0, ARRAY_LEN(list) - 1, .names = (list)
#define ONE_OF_OR_NONE(list) FIELD_OPEN_CHOICE, 0, ARRAY_LEN(list) - 1, .names = (list)

#define DETAIL_FIELDS                                                                              \
    {"resource", AT(detail.resource.kind), ONE_OF_OR_NONE(resource_kind_names), .v1_key = "object"}, \
    {"timed", AT(detail.resource.timed), FIELD_FLAG},                                              \
    {"writing", AT(detail.resource.writing), FIELD_FLAG},                                          \
    {"needs_stack", AT(detail.resource.needs_stack), FIELD_FLAG, .v1_key = "disguised"},           \
    {"on_heap", AT(detail.resource.on_heap), FIELD_FLAG},                                          \
    {"assumed", AT(detail.resource.assumed), FIELD_FLAG},                                          \
    {"port", AT(detail.resource.port), FIELD_NUMBER, 0, UINT16_MAX},                               \
    {"address", AT(detail.resource.address), ANY_NUMBER},                                          \
    {"scope", AT(detail.resource.id.scope), ONE_OF_OR_NONE(scopes)},                               \
    {"space", AT(detail.resource.id.space), ANY_NUMBER},                                           \
    {"id", AT(detail.resource.id.id), ANY_NUMBER},                                                 \
    {"resource_name", AT(detail.resource.name), FIELD_TEXT, .v1_key = "target"},                   \
    {"peer", AT(detail.resource.peer.task.id), ANY_NUMBER},                                        \
    {"peer_kind", AT(detail.resource.peer.task.kind), ONE_OF_OR_NONE(task_kinds)},                 \
    {"peer_pid", AT(detail.resource.peer.task.pid), FIELD_NUMBER, 0, MAX_ID},                      \
    {"peer_name", AT(detail.resource.peer.name), FIELD_TEXT},                                      \
    {"role", AT(detail.resource.peer.role), ONE_OF_OR_NONE(roles)},                                \
    {"certain", AT(detail.resource.peer.certain), FIELD_FLAG},                                     \
    {"peer_gone", AT(detail.resource.peer.gone), FIELD_FLAG},                                      \
    {"stack", AT(detail.stack), FIELD_STACK}

#define OWNER struct sample
static const struct field sample_fields[] = {
    {"sample", AT(time), FIELD_COUNTER, 0, LONGEST_WATCH},
    {"period", AT(period), FIELD_NUMBER, 0, 3600 * SECOND},
    {"slowed", AT(slowed), FIELD_FLAG},
    {"own", AT(own_cpu), FIELD_COUNTER, 0, LARGEST},
    {"cpu", AT(cpu), FIELD_NUMBER, 0, MAX_CPUS},
    {"wall", AT(wall), FIELD_NUMBER, 0, UINT32_MAX * INT64_C(16)},
    {"children", AT(children), ONE_OF_OR_NONE(children)},
    {"cpus", AT(machine.cpus), FIELD_NUMBER, 0, MAX_CPUS},
    {"busy", AT(machine.busy), FIELD_NUMBER, -1, LARGEST},
    {"steal", AT(machine.steal), FIELD_NUMBER, -1, LARGEST},
    {"load", AT(machine.load), FIELD_REAL, -1, MAX_ID},
    {"command", AT(command.phase), ONE_OF(command_phases)},
    {"status", AT(command.status), FIELD_NUMBER, 0, UINT8_MAX},
    {"signal", AT(command.signal), FIELD_NUMBER, 0, MAX_SIGNAL},
    {"interrupted", AT(command.interrupted), FIELD_FLAG},
};
#undef OWNER

#define OWNER struct process_sample
static const struct field process_fields[] = {
    {"process", AT(pid), FIELD_NUMBER, 1, MAX_ID},
    {"event", AT(event), ONE_OF(events)},
    {"dropped", AT(dropped), FIELD_FLAG},
    {"name", AT(name), FIELD_TEXT},
    {"title", AT(title), FIELD_TEXT},
    {"parent", AT(parent), FIELD_NUMBER, 0, MAX_ID},
    {"catches_signals", AT(catches_signals), FIELD_FLAG},
    {"run", AT(cpu), FIELD_COUNTER, 0, LARGEST},
    {"cpus", AT(cpus), FIELD_NUMBER, 0, MAX_CPUS},
    {"missing", AT(missing_sources), FIELD_BITS, 0, MAX_ID, .bits = missing_sources, .v1_key = "gaps"},
    {"quota", AT(quota.cpus), FIELD_REAL, 0, MAX_ID},
    {"periods", AT(quota.periods), FIELD_COUNTER, 0, LARGEST},
    {"throttled", AT(quota.throttled), FIELD_COUNTER, 0, LARGEST},
    {"dumper", AT(dumper), FIELD_NUMBER, 0, MAX_ID},
    {"signal", AT(signal), FIELD_NUMBER, 0, MAX_SIGNAL},
};
#undef OWNER

#define OWNER struct thread_sample
static const struct field thread_fields[] = {
    {"thread", AT(tid), FIELD_NUMBER, 1, MAX_ID},
    {"run", AT(counters.run), FIELD_COUNTER, 0, LARGEST},
    {"queued", AT(counters.queued), FIELD_COUNTER, 0, LARGEST},
    {"switches", AT(counters.switches), FIELD_COUNTER, 0, LARGEST},
    {"system", AT(system), FIELD_COUNTER, 0, LARGEST},
    {"pid", AT(pid), FIELD_NUMBER, 0, MAX_ID},
    {"event", AT(event), ONE_OF(events)},
    {"name", AT(name), FIELD_TEXT},
    {"state", AT(letter), FIELD_LETTER},
    {"unsure", AT(unsure), FIELD_NUMBER, 0, LONGEST_WATCH},
    {"cpu", AT(cpu), FIELD_NUMBER, 0, MAX_CPUS},
    {"tickless", AT(tickless), FIELD_FLAG},
    {"brief", AT(brief), FIELD_FLAG},
    {"freezer", AT(condition.freezer), ONE_OF(freezers)},
    {"dumping_core", AT(condition.dumping_core), FIELD_FLAG},
    {"kernel_thread", AT(condition.kernel_thread), FIELD_FLAG},
    {"affinity", AT(affinity.id), FIELD_NUMBER, INT32_MIN, INT32_MAX},
    {"cpus", AT(affinity.cpus), FIELD_NUMBER, 0, MAX_CPUS},
    {"wchan", AT(wchan), FIELD_TEXT},
    {"call", AT(call.status), ONE_OF(call_statuses)},
    {"abi", AT(call.abi), ONE_OF_OR_NONE(abis)},
    {"syscall", AT(call.number), FIELD_NUMBER, 0, MAX_ID},
    {"subcall", AT(call.args[0]), FIELD_NUMBER, 0, UINT32_MAX},
    DETAIL_FIELDS,
};
#undef OWNER

#define OWNER struct late_detail
static const struct field detail_fields[] = {
    {"detail", AT(tid), FIELD_NUMBER, 1, MAX_ID, .v1_key = "note"},
    DETAIL_FIELDS,
};
#undef OWNER

#define OWNER struct relation
static const struct field relation_fields[] = {
    {"relation", AT(resource.id), ANY_NUMBER, .v1_key = "lock"},
    {"scope", AT(resource.scope), ONE_OF_OR_NONE(scopes)},
    {"space", AT(resource.space), ANY_NUMBER, .v1_key = "pid"},
    {"asked", AT(asked), FIELD_COUNTER, 0, LONGEST_WATCH},
    {"task", AT(related.task.id), ANY_NUMBER, .v1_key = "owner"},
    {"task_kind", AT(related.task.kind), ONE_OF_OR_NONE(task_kinds)},
    {"task_pid", AT(related.task.pid), FIELD_NUMBER, 0, MAX_ID},
    {"role", AT(related.role), ONE_OF_OR_NONE(roles)},
    {"certain", AT(related.certain), FIELD_FLAG},
    {"gone", AT(related.gone), FIELD_FLAG, .v1_key = "owner_gone"},
};
#undef OWNER

#define OWNER struct cpu_sample
static const struct field cpu_sample_fields[] = {
    {"cpu_sample", AT(tid), FIELD_NUMBER, 1, MAX_ID, .v1_key = "hit"},
    {"stack", AT(stack), FIELD_STACK},
};
#undef OWNER

#define OWNER struct wake_sample
static const struct field wake_fields[] = {
    {"woken", AT(tid), FIELD_NUMBER, 1, MAX_ID},
    {"by", AT(kind), ONE_OF(waker_kinds)},
    {"waker", AT(waker), FIELD_NUMBER, 0, MAX_ID},
    {"waker_pid", AT(waker_pid), FIELD_NUMBER, 0, MAX_ID},
    {"name", AT(name), FIELD_TEXT},
    {"count", AT(count), FIELD_NUMBER, 0, MAX_ID},
    {"waited", AT(waited), FIELD_NUMBER, 0, LONGEST_WATCH},
    {"age", AT(age), FIELD_NUMBER, 0, LONGEST_WATCH},
};
#undef OWNER

#define OWNER struct demand_sample
static const struct field sockets_fields[] = {
    {"sockets", AT(pid), FIELD_NUMBER, 1, MAX_ID},
};
static const struct field demand_fields[] = {
    {"demand", AT(kind), ONE_OF(demand_kind_names)},
    {"pid", AT(pid), FIELD_NUMBER, 1, MAX_ID},
    {"address", AT(address), FIELD_TEXT},
    {"connections", AT(connections), FIELD_NUMBER, 0, MAX_ID},
    {"oldest", AT(oldest), FIELD_NUMBER, 0, LONGEST_WATCH},
    {"doubtful", AT(doubtful), FIELD_NUMBER, 0, MAX_ID},
};
#undef OWNER

#define OWNER struct thread_name
static const struct field thread_name_fields[] = {
    {"named_thread", AT(tid), FIELD_NUMBER, 1, MAX_ID},
    {"name", AT(name), FIELD_TEXT},
};
#undef OWNER

#define OWNER struct runtime_sample
static const struct field runtime_fields[] = {
    {"runtime", AT(pid), FIELD_NUMBER, 1, MAX_ID},
    {"gc_pause", AT(gc_pause), FIELD_NUMBER, -1, LARGEST},
    {"total", AT(goroutines), FIELD_NUMBER, 0, MAX_ID},
    {"read", AT(goroutines_read), FIELD_NUMBER, 0, MAX_ID},
};
#undef OWNER

#define OWNER struct goroutine_group
static const struct field goroutine_fields[] = {
    {"goroutines", AT(count), FIELD_NUMBER, 1, MAX_ID},
    {"pid", AT(pid), FIELD_NUMBER, 1, MAX_ID},
    {"state", AT(state), ONE_OF(goroutine_state_names)},
    {"reason", AT(reason), FIELD_TEXT},
    {"system", AT(system), FIELD_FLAG},
    {"parked", AT(parked), FIELD_NUMBER, 0, MAX_ID},
    {"longest", AT(longest), FIELD_NUMBER, 0, LONGEST_WATCH},
    {"example", AT(example), ANY_NUMBER},
    DETAIL_FIELDS,
};
#undef OWNER

/* In a recording, a frame's `key` is its number. */
#define OWNER struct frame
static const struct field frame_fields[] = {
    {"new_frame", AT(key), FIELD_NUMBER, 1, MAX_ID},
    {"function", AT(function), FIELD_TEXT},
    {"module", AT(module), FIELD_TEXT},
    {"offset", AT(offset), ANY_NUMBER},
    {"file", AT(file), FIELD_TEXT},
    {"line", AT(line), FIELD_NUMBER, INT32_MIN, MAX_ID},
    {"inlined", AT(inlined), FIELD_FLAG},
    {"language", AT(language), ONE_OF_OR_NONE(language_names)},
    {"instruction", AT(instruction), ONE_OF_OR_NONE(instructions)},
    {"package", AT(package), FIELD_TEXT},
};
#undef OWNER
/* clang-format on */

const struct line_kind sample_lines = {sample_fields, ARRAY_LEN(sample_fields)};
const struct line_kind process_lines = {process_fields, ARRAY_LEN(process_fields)};
const struct line_kind thread_lines = {thread_fields, ARRAY_LEN(thread_fields)};
const struct line_kind detail_lines = {detail_fields, ARRAY_LEN(detail_fields)};
const struct line_kind relation_lines = {relation_fields, ARRAY_LEN(relation_fields)};
const struct line_kind cpu_sample_lines = {cpu_sample_fields, ARRAY_LEN(cpu_sample_fields)};
const struct line_kind wake_lines = {wake_fields, ARRAY_LEN(wake_fields)};
const struct line_kind sockets_lines = {sockets_fields, ARRAY_LEN(sockets_fields)};
const struct line_kind demand_lines = {demand_fields, ARRAY_LEN(demand_fields)};
const struct line_kind thread_name_lines = {thread_name_fields, ARRAY_LEN(thread_name_fields)};
const struct line_kind runtime_lines = {runtime_fields, ARRAY_LEN(runtime_fields)};
const struct line_kind goroutine_lines = {goroutine_fields, ARRAY_LEN(goroutine_fields)};
const struct line_kind frame_lines = {frame_fields, ARRAY_LEN(frame_fields)};
