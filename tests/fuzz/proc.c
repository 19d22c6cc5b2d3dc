/* The parsers of files in /proc, and what takes the target's text and memory. */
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

/* The end of the input stands for the memory around a futex. */
static void try_call(const char *text, const uint8_t *data, size_t size)
{
    struct futex_look look = {.runtime = size ? data[size - 1] : 0};
    if (!parse_syscall(text, &look.call))
        return;
    look.call.abi = (enum abi)(size % (ABI_AARCH64 + 1));
    size_t len = size < sizeof look.words ? size : sizeof look.words;
    memcpy(look.words, data + size - len, len);
    struct futex_verdict verdict = futex_decode(&look);
    assert(verdict.owner >= 0);
    assert(classify(&(struct wait_evidence){'S', call_name(&look.call), NULL, {verdict.resource}})
               ->reason);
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

    json_t *value = json_text(text);
    assert(value);
    json_decref(value);
    assert(classify(&(struct wait_evidence){'D', NULL, parse_wchan(text)})->reason);
    free(text);
    return 0;
}
