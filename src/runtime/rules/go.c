/* The Go runtime, its standard library, and gRPC. Patterns have "??" and "?" where a method's name
 * has "(*" and ")". */
#include "runtime_rules.h"

#define GRPC "go:?(*/vendor/)google.golang.org/grpc"
#define HTTP2 "go:@(net/http|*golang.org/x/net/http2)!*"

/* A program's own packages need no dot in their path either, so these are listed. */
static bool is_standard_package(const char *package)
{
    static const char *const roots[] = {
        "archive",  "bufio",    "bytes",  "cmp",     "compress", "container", "context", "crypto",
        "database", "encoding", "errors", "expvar",  "fmt",      "hash",      "html",    "internal",
        "io",       "iter",     "log",    "maps",    "math",     "mime",      "net",     "os",
        "path",     "reflect",  "regexp", "runtime", "slices",   "sort",      "strconv", "strings",
        "sync",     "syscall",  "text",   "time",    "unicode",  "unique",    "vendor",  "weak"};
    size_t len = strcspn(package, "/");
    for (size_t i = 0; i < sizeof roots / sizeof *roots; i++)
        if (*roots[i] == *package && strncmp(roots[i], package, len) == 0 && !roots[i][len])
            return true;
    return false;
}

static bool is_library_function(const struct frame *frame)
{
    return frame->language == LANGUAGE_GO &&
           (is_standard_package(frame->module) ||
            name_is_listed(NAMES("golang.org/x/*", "google.golang.org/grpc*"), frame->module));
}

/* clang-format off */
const struct runtime_rules go_rules = {
    .name = "Go",
    .language = LANGUAGE_GO,
    .frame_rules = FRAME_RULES(
        /* Goroutines that accept or read on one descriptor queue for its lock. */
        {WAIT_GO_IDLE, "go:internal/poll!*FD?.readLock"},
        {WAIT_ONCE, "go:sync!*Once?.doSlow", .callee = "go:sync!*Mutex?.Lock"},
        {WAIT_GO_RWMUTEX, "go:sync!*RWMutex?.?(R)Lock", .direct = true},
        /* Before 1.20 these three have one wait reason. */
        {WAIT_GO_MUTEX, "go:?(internal/)sync!*Mutex?.lockSlow", .direct = true},
        {WAIT_GO_MUTEX, "go:internal/poll!*fdMutex?.rwlock"},
        {WAIT_GO_WAIT_GROUP, "go:sync!*WaitGroup?.Wait", .direct = true},

        {WAIT_GO_REPLY, "go:net/http!*persistConn?.roundTrip", .direct = true},
        {WAIT_GO_REPLY, HTTP2 "ClientConn?.@(R|r)oundTrip", .direct = true},
        {WAIT_GO_REPLY, GRPC "/internal/transport!*Stream?.waitOnHeader", .outer = GRPC "!*.invoke"},
        {WAIT_GO_DIAL, "go:net/http!*Transport?.getConn", .direct = true},
        {WAIT_GO_EMPTY_POOL, "go:database/sql!*DB?.conn", .callee = "go:runtime!runtime.selectgo"},
        {WAIT_GO_IDLE, "go:net/http!*persistConn?.@(read|write)Loop", .direct = true},
        {WAIT_GO_IDLE, "go:database/sql!*.@(connectionOpener|connectionCleaner|awaitDone)", .direct = true},
        {WAIT_GO_IDLE, HTTP2 "serverConn?.serve", .direct = true},
        {WAIT_GO_IDLE, GRPC "/internal/transport!*.@(get|keepalive)", .direct = true},
        {WAIT_GO_IDLE, "go:*k8s.io/apimachinery/pkg/util/wait!*.BackoffUntil*", .direct = true},

        {WAIT_ACCEPT, "go:internal/poll!*FD?.Accept", .io_or_sleep = true},
        {WAIT_CONNECT, "go:net!*netFD?.connect", .io_or_sleep = true},
        {WAIT_NAME_LOOKUP, "go:net!*Resolver?.exchange", .io_or_sleep = true},
        {WAIT_CLIENT_REQUEST, "go:net/http!*connReader?.@(Read|backgroundRead)"},
        /* These read for a connection's whole life. Those who await an answer wait elsewhere. */
        {WAIT_GO_IDLE_CONNECTION, "go:internal/poll!*FD?.Read",
         .outer = "@(" HTTP2 "Conn?.@(readLoop|readFrames)|" GRPC "/internal/transport!*.@(reader|HandleStreams))"}),
    .functions = NAMES("runtime.*"),
    .is_library_function = is_library_function,
    .task_functions = NAMES("net/http.serverHandler.ServeHTTP", "*grpc.(*Server).processUnaryRPC*"),
    .gc_functions = NAMES("runtime.gcBgMarkWorker*", "runtime.gcDrain*", "runtime.gcAssistAlloc*",
                          "runtime.scanobject", "runtime.bgsweep", "runtime.bgscavenge",
                          "runtime.gcStart*", "runtime.gcMark*", "runtime.sweepone"),
};
/* clang-format on */
