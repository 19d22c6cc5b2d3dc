#include "jit_hint.h"

#include "threadtop/base/text.h"

#include <string.h>

#define NODE_MODULES "node nodejs libnode.so*"
#define JVM_MODULES "libjvm.so"
#define V8_BUILTINS "Builtins_*"

/* Unnamed code matters from this share of the time of threads that run or are held up, and from
 * this many mean threads. */
#define MIN_SHARE 0.25
#define MIN_THREADS 0.1

/* In order: one frame of a later kind decides. */
enum jit_kind { JIT_OTHER, JIT_NODE, JIT_JVM };

static bool has_named_jit_frame(const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (stack->frames[i]->function && strcmp(stack->frames[i]->module, JIT_MODULE) == 0)
            return true;
    return false;
}

/* Without a map, the stack of a call from JavaScript ends at the first of V8's builtins. */
static bool ends_in_builtin(const struct stack *stack)
{
    const char *last = stack->cut ? stack->frames[stack->depth - 1]->function : NULL;
    return last && text_listed(V8_BUILTINS, last);
}

static bool ends_in_unnamed_code(const struct stack *stack)
{
    const struct frame *last = stack->frames[stack->depth - 1];
    return ends_in_builtin(stack) || (!last->function && strcmp(last->module, JIT_MODULE) == 0);
}

/* A wait that JavaScript makes blocks its event loop, even if it is of a kind that is idle. */
static bool is_of_interest(const struct stack_time *time)
{
    if (!time->stack || !time->stack->depth)
        return false;
    return !time->wait || !wait_row_is_idle(time->wait) || ends_in_builtin(time->stack);
}

static enum jit_kind kind_of_stack(const struct stack *stack)
{
    enum jit_kind kind = JIT_OTHER;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        if (frame->language == LANGUAGE_JAVA || text_listed(JVM_MODULES, frame->module))
            return JIT_JVM;
        if (text_listed(NODE_MODULES, frame->module))
            kind = JIT_NODE;
    }
    return kind;
}

struct jit_use {
    enum jit_kind kind;
    bool has_map;
};

/* A thread in JIT code has no other frame, so the process's other threads tell whose code it is. */
static struct jit_use use_in_process(const struct summary *summary,
                                     const struct process_row *process)
{
    struct jit_use use = {.kind = process->missing_sources & MISSING_JAVA ? JIT_JVM : JIT_OTHER};
    ROW_EACH (row, summary) {
        if (row->process != process)
            continue;
        STACK_TIME_EACH (time, row) {
            if (!time->stack)
                continue;
            enum jit_kind kind = kind_of_stack(time->stack);
            use.kind = kind > use.kind ? kind : use.kind;
            use.has_map |= has_named_jit_frame(time->stack);
        }
    }
    return use;
}

/* The thread with most time in unnamed JIT code; NULL if that time does not matter. */
static const struct thread_row *find_unnamed_time(const struct summary *summary)
{
    const struct thread_row *leader = NULL;
    double total = 0, unnamed = 0, most = 0;
    VEC_EACH (row, summary->threads) {
        double own = 0;
        STACK_TIME_EACH (time, row) {
            if (!is_of_interest(time))
                continue;
            total += time->mean_threads;
            own += ends_in_unnamed_code(time->stack) ? time->mean_threads : 0;
        }
        unnamed += own;
        if (own > most) {
            most = own;
            leader = row;
        }
    }
    return unnamed >= MIN_THREADS && unnamed >= MIN_SHARE * total ? leader : NULL;
}

const char *jit_hint(const struct summary *summary)
{
    const struct thread_row *thread = find_unnamed_time(summary);
    if (!thread)
        return NULL;
    struct jit_use use = use_in_process(summary, thread->process);
    if (use.has_map || use.kind == JIT_JVM)
        return NULL;
    if (use.kind == JIT_NODE)
        return "JavaScript functions have no names; start the program with node --perf-basic-prof "
               "--interpreted-frames-native-stack, which lists them in /tmp/perf-PID.map";
    return "code that a JIT compiler has made shows as [jit]; if its runtime can list that code in "
           "/tmp/perf-PID.map, as for perf, turn that on";
}
