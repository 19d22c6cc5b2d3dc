/* The CPython interpreter and its standard library. */
#include "runtime_rules.h"
#include "threadtop/runtime/rules/python.h"

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* It is in PREFIX/lib/python3.N or lib64, or in the interpreter itself. */
bool python_is_standard_library(const char *file)
{
    if (!file || has_prefix(file, "<frozen "))
        return file != NULL;
    const char *folder = strstr(file, "/lib/python3.");
    folder = folder ? folder : strstr(file, "/lib64/python3.");
    return folder && !strstr(folder, "/site-packages/") && !strstr(folder, "/dist-packages/");
}

static bool is_library_function(const struct frame *frame)
{
    return frame->language == LANGUAGE_PYTHON && python_is_standard_library(frame->file);
}

/* A Python frame. Before 3.11 a method's name has no class in front. */
#define FUNCTION(file, name) "python:" file "!" name
#define METHOD(file, class, name) "python:" file "!?(" class ".)" name
#define ANY_FRAME "*"

#define QUEUE_GET "python:queue?(s).py!?(?(Simple)Queue.)get"
#define POOL_WORKER                                                                                \
    "@(" FUNCTION("pool.py", "worker") "|" FUNCTION("process.py", "_process_worker") ")"
#define LOOP_CALLBACK METHOD("events.py", "Handle", "_run")
#define BLOCKS_LOOP(kind, ...)                                                                     \
    {                                                                                              \
        kind, ANY_FRAME, .outer = LOOP_CALLBACK, .innermost = true, __VA_ARGS__                    \
    }

/* clang-format off */
const struct runtime_rules cpython_rules = {
    .name = "CPython",
    .language = LANGUAGE_PYTHON,
    .frame_rules = FRAME_RULES(
        {WAIT_PYTHON_GIL, ANY_FRAME, .resource = RESOURCE_GIL},

        /* Idle workers and helpers. Those of a process pool queue for the lock of its pipe. */
        {WAIT_PYTHON_IDLE_QUEUE, FUNCTION("thread.py", "_worker"), .resource = RESOURCE_CHANNEL, .direct = true},
        {WAIT_PYTHON_IDLE_QUEUE, QUEUE_GET, POOL_WORKER, .direct = true},
        {WAIT_PYTHON_IDLE_PIPE, QUEUE_GET, POOL_WORKER, .direct = true},
        {WAIT_PYTHON_IDLE_QUEUE, "python:pool.py!@(worker|?(Pool.)_handle_@(tasks|results))", .resource = RESOURCE_CHANNEL, .direct = true},
        /* The pipe of tasks is full whenever a pool has been given a long list. */
        {WAIT_PYTHON_IDLE_PIPE, METHOD("pool.py", "Pool", "_handle_@(tasks|results)"), .direct = true},
        {WAIT_IDLE_POLL, METHOD("pool.py", "Pool", "_wait_for_updates"), .direct = true},
        {WAIT_IDLE_POLL, "python:process.py!@(*wait_result_broken_or_wakeup|_queue_management_worker)", .direct = true},
        {WAIT_PYTHON_IDLE_QUEUE, METHOD("queues.py", "Queue", "_feed"), .resource = RESOURCE_CONDVAR, .direct = true},
        {WAIT_PYTHON_IDLE_PIPE, FUNCTION("resource_tracker.py", "main"), .direct = true},
        {WAIT_IDLE_POLL, FUNCTION("forkserver.py", "main"), .callee = FUNCTION("selectors.py", "*select")},
        {WAIT_PYTHON_IDLE_QUEUE, METHOD("handlers.py", "QueueListener", "dequeue"), .direct = true},
        {WAIT_PYTHON_IDLE_PIPE, METHOD("handlers.py", "QueueListener", "dequeue"), .direct = true},
        {WAIT_IDLE_POLL, METHOD("socketserver.py", "BaseServer", "serve_forever"), .callee = FUNCTION("selectors.py", "*select")},
        /* gunicorn's master has the listening sockets, but only its workers accept from them. */
        {WAIT_IDLE_POLL, METHOD("arbiter.py", "Arbiter", "sleep"), .direct = true},

        /* Any reader of a multiprocessing queue takes its lock, and keeps it until an item comes. */
        {WAIT_PYTHON_QUEUE_GET, "python:queues.py!?(?(Simple)Queue.)get", .direct = true},
        {WAIT_FULL_QUEUE, "python:queues.py!?(?(Joinable)Queue.)put", .resource = RESOURCE_SEMAPHORE, .direct = true},

        /* An event loop's own wait for events stays ambiguous: it may be for clients or replies. */
        {WAIT_EPOLL, METHOD("base_events.py", "BaseEventLoop", "_run_once"), .callee = FUNCTION("selectors.py", "*select"),
         .from = WAIT_EPOLL, .direct = true},
        BLOCKS_LOOP(WAIT_PYTHON_LOOP_SLEEP, .from = WAIT_TIMER),
        BLOCKS_LOOP(WAIT_PYTHON_LOOP_SLEEP, .from = WAIT_SELECT),
        BLOCKS_LOOP(WAIT_PYTHON_LOOP_SLEEP, .from = WAIT_POLL),
        BLOCKS_LOOP(WAIT_PYTHON_LOOP_SLEEP, .from = WAIT_CHILD_PROCESS),
        BLOCKS_LOOP(WAIT_PYTHON_LOOP_FUTEX, .resource = RESOURCE_CONDVAR),
        BLOCKS_LOOP(WAIT_PYTHON_LOOP_FUTEX, .resource = RESOURCE_CHANNEL),
        BLOCKS_LOOP(WAIT_PYTHON_LOOP_FUTEX, .resource = RESOURCE_PARK),
        BLOCKS_LOOP(WAIT_PYTHON_LOOP_FUTEX, .resource = RESOURCE_JOIN, .overrides_layout = true),
        BLOCKS_LOOP(WAIT_PYTHON_LOOP_READ, .from = WAIT_PIPE_READ),
        BLOCKS_LOOP(WAIT_PYTHON_LOOP_READ, .from = WAIT_SOCKET_READ),
        BLOCKS_LOOP(WAIT_PYTHON_LOOP_READ, .from = WAIT_CLIENT_REQUEST),

        /* Locks, as the reader has found them. */
        {WAIT_PYTHON_IMPORT, METHOD("<frozen importlib._bootstrap>", "_ModuleLock", "acquire"), .resource = RESOURCE_OBJECT_LOCK,
         .direct = true},
        {WAIT_PYTHON_RLOCK, "python:*", .resource = RESOURCE_OBJECT_LOCK},
        {WAIT_PYTHON_PLAIN_LOCK, "python:*", .resource = RESOURCE_PLAIN_LOCK},
        {WAIT_PYTHON_LOCK_OR_SIGNAL, "python:*", .resource = RESOURCE_PARK, .direct = true},
        {WAIT_PYTHON_QUEUE_GET, "python:*", .resource = RESOURCE_CHANNEL},

        /* What is built on threading.Condition, from the outside in. */
        {WAIT_FULL_QUEUE, METHOD("queue.py", "Queue", "put"), .resource = RESOURCE_CONDVAR, .direct = true},
        {WAIT_PYTHON_QUEUE_GET, QUEUE_GET, .resource = RESOURCE_CONDVAR, .direct = true},
        {WAIT_PYTHON_QUEUE_JOIN, "python:queue?(s).py!?(?(Joinable)Queue.)join", .direct = true},
        {WAIT_FUTURE, "python:_base.py!@(?(Future.)@(result|exception)|wait|as_completed)", .resource = RESOURCE_CONDVAR,
         .direct = true},
        {WAIT_FUTURE, "python:pool.py!?(ApplyResult.|IMapIterator.)@(wait|next)", .resource = RESOURCE_CONDVAR, .direct = true},
        {WAIT_BARRIER, METHOD("threading.py", "Barrier", "_@(wait|enter)"), .resource = RESOURCE_CONDVAR, .direct = true},
        {WAIT_PYTHON_SEMAPHORE, METHOD("threading.py", "Semaphore", "acquire"), .resource = RESOURCE_CONDVAR, .direct = true},
        {WAIT_PYTHON_EVENT, METHOD("@(threading|synchronize).py", "Event", "wait"),
         .callee = METHOD("@(threading|synchronize).py", "Condition", "wait"), .direct = true},
        {WAIT_PYTHON_CONDITION, METHOD("@(threading|synchronize).py", "Condition", "wait"), .direct = true},

        /* For an interpreter that is not read. */
        {WAIT_PYTHON_GIL, "*!@(take_gil|drop_gil|_PyEval_AcquireLock)"},
        {WAIT_PYTHON_LOCK, "*!PyThread_acquire_lock*"},
        /* For stripped builds: the interpreter uses a condition variable only for the GIL. */
        {WAIT_PYTHON_GIL, "*!*pthread_cond_timedwait*", "?(lib)python!(:*)"}),

    /* The standard library's extension modules in which a thread can wait. */
    .modules = NAMES("_asyncio.cpython*", "_multiprocessing.cpython*", "_posixsubprocess.cpython*", "_queue.cpython*",
                     "_socket.cpython*", "_sqlite3.cpython*", "_ssl.cpython*", "fcntl.cpython*", "select.cpython*"),
    .files = NAMES(PYTHON_BUILTIN_FILE),
    .functions = NAMES("PyThread_*", "_PyThread_*", "_PySemaphore_*", "_PyParkingLot_*", "_PyMutex_*", "PyMutex_*"),
    .is_library_function = is_library_function,

    /* Of gunicorn, Waitress, Flask, Django, Werkzeug and http.server. socketserver's handlers are
     * not listed, since they also wait for a client's next request. */
    .task_functions = NAMES("SyncWorker.handle_request", "ThreadWorker.handle_request", "WSGITask.execute",
                            "Flask.wsgi_app", "wsgi_app", "BaseHandler.get_response",
                            "WSGIRequestHandler.run_wsgi", "run_wsgi", "*do_GET*", "*do_POST*"),
    .gc_functions = NAMES(PYTHON_GC_FRAME, "gc_collect_main", "_PyGC_Collect", "_Py_RunGC", "gc_collect_generations",
                          "collect_with_callback", "gc_collect_with_callback"),
};
/* clang-format on */
