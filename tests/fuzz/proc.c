/* The parsers of files in /proc, and what takes the target's text and memory. */
#include "os/socket_table.h"
#include "runtime/readers/runtime_ops.h"
#include "threadtop/analysis/classify.h"
#include "threadtop/base/json.h"
#include "threadtop/base/text.h"
#include "threadtop/os/proc_parse.h"
#include "threadtop/runtime/futex.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    text_init();
    return 0;
}

/* Classifies with the debug log on, which must get exactly one line. */
static void try_classify(const struct wait_evidence *evidence)
{
    char *line = NULL;
    size_t len = 0;
    FILE *log = open_memstream(&line, &len);
    struct classifier classifier = classifier_new(log);
    const struct wait_kind *kind = classifier.classify(evidence, classifier.context);
    fclose(log);
    assert(kind->label);
    assert(strchr(line, '\n') == line + len - 1);
    free(line);
}

struct input {
    const uint8_t *data;
    size_t size;
};

/* The input, repeated, fills the whole address space. */
static size_t read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct input *input = context;
    uint8_t *bytes = buffer;
    for (size_t i = 0; i < size; i++)
        bytes[i] = input->data[(address + i) % input->size];
    return size;
}

/* The input's length chooses the ABI, and its last byte the runtimes. */
static void try_call(const char *text, const uint8_t *data, size_t size)
{
    static const enum abi abis[] = {ABI_OTHER, ABI_X86_64, ABI_I386, ABI_AARCH64};
    static const struct runtime_ops *const all[] = {&go_ops,   &hotspot_ops, &cpython_ops,
                                                    &rust_ops, &glibc_ops,   &musl_ops};
    struct call call;
    if (!parse_syscall(text, &call))
        return;
    call.abi = abis[size % ARRAY_LEN(abis)];
    const struct runtime_ops *chosen[ARRAY_LEN(all)];
    struct runtime_set runtimes = {.at = chosen};
    for (size_t i = 0; i < ARRAY_LEN(all); i++)
        if (data[size - 1] >> i & 1)
            chosen[runtimes.len++] = all[i];
    bool repeated = data[size - 1] >> ARRAY_LEN(all) & 1;
    struct input input = {.data = data, .size = size};
    struct memory memory = {.read = read_memory, .context = &input};
    struct futex_object object = futex_decode(runtimes, &memory, &call, repeated);
    assert(object.owner >= 0);
    try_classify(&(struct wait_evidence){
        .letter = 'S', .call = call_name(&call), .detail.resource = object.resource});
}

static void try_socket(void *context, const struct tcp_socket *socket)
{
    char name[SOCKET_NAME_SIZE];
    endpoint_format(&socket->remote, true, name);
    assert(strchr(name, ':'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct task_stat stat;
    if (parse_stat(text, &stat))
        assert(strlen(stat.name) < NAME_SIZE && stat.cpu >= 0);
    struct counters counters;
    if (parse_schedstat(text, &counters))
        assert(counters.run >= 0 && counters.queued >= 0);
    parse_switches(text);
    parse_cpu_listed(text, 3);
    try_call(text, data, size);
    FILE *table = fmemopen(text, strlen(text) + 1, "r");
    socket_table_scan(table, size % 2, try_socket, NULL);
    fclose(table);

    json_t *value = json_text(text);
    assert(value);
    json_decref(value);
    try_classify(&(struct wait_evidence){.letter = 'D', .wchan = parse_wchan(text)});
    free(text);
    return 0;
}
