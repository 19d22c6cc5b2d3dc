// Threads parked under awkward frames. With an argument, one also waits inside that library, which
// is loaded late. Built with -DLIBRARY, this is the library.
#include <alloca.h>
#include <csignal>
#include <cstdio>
#include <dlfcn.h>
#include <linux/futex.h>
#include <mutex>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

#define VISIBLE __attribute__((noinline))
static volatile int sink;

#ifdef LIBRARY
extern "C" VISIBLE void wait_in_library()
{
    pause();
    sink = 1;
}
#else
namespace bank
{
struct Table {
    char padding[64];
    std::mutex lock;
} table;

__attribute__((always_inline)) inline void inlined_step()
{
    std::lock_guard<std::mutex> guard(table.lock); // the wait
    sink = 2;
}

template <int N> VISIBLE void post()
{
    volatile char local[N];
    local[0] = 0;
    inlined_step();
    sink = local[0];
}
} // namespace bank

VISIBLE void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        bank::post<200>();
    sink = depth;
}

VISIBLE void with_alloca(int size, bool wait)
{
    static_cast<volatile char *>(alloca(size))[0] = 0;
    if (wait)
        bank::inlined_step();
    sink = 3;
}

// Leaves return addresses on the stack that are no longer true.
VISIBLE void leave_stale_frames(int depth)
{
    if (depth)
        leave_stale_frames(depth - 1);
    with_alloca(16 + sink, false);
    sink = depth;
}

VISIBLE void after_stale_frames()
{
    leave_stale_frames(40);
    with_alloca(3000 + sink, true);
    sink = 4;
}

VISIBLE void in_handler(int)
{
    pause();
    sink = 5;
}

VISIBLE void interrupted()
{
    std::raise(SIGUSR1);
    sink = 6;
}

VISIBLE void bare_futex()
{
    static int word[32] = {2};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 2, nullptr);
    sink = 7;
}

int main(int argc, char **argv)
{
    std::signal(SIGUSR1, in_handler);
    bank::table.lock.lock();
    std::thread(recurse, 5).detach();
    std::thread(bank::post<20000>).detach();
    std::thread(after_stale_frames).detach();
    std::thread(interrupted).detach();
    std::thread(bare_futex).detach();
    std::puts("ready");
    std::fflush(stdout);
    if (argc > 1 && std::getchar())
        reinterpret_cast<void (*)()>(dlsym(dlopen(argv[1], RTLD_NOW), "wait_in_library"))();
    pause();
}
#endif
