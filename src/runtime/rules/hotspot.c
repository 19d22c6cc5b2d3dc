/* The HotSpot Java virtual machine, the JDK's classes, and widely used pools. */
#include "runtime_rules.h"

#define ANY_JAVA "java:*"
#define LANG "java:java.lang!"
#define CONCURRENT "java:java.util.concurrent!"
#define LOCKS "java:java.util.concurrent.locks!"
#define TOMCAT "java:org.apache.tomcat.util.threads!"
#define JETTY "java:org.eclipse.jetty.util.thread!"
#define NETTY "java:io.netty.util*!"

#define PARK LOCKS "LockSupport.park*"
#define POOL_WORKER                                                                                \
    "java:*!@(ThreadPoolExecutor.runWorker|ForkJoinPool.runWorker|QueuedThreadPool.runJob)"

/* Tools such as javac are programs in their own right, and so are other products under com.sun. */
static bool is_library_function(const struct frame *frame)
{
    if (frame->language != LANGUAGE_JAVA ||
        name_is_listed(NAMES("jdk.javadoc*", "jdk.jshell*", "jdk.tools.*"), frame->module))
        return false;
    return name_is_listed(
        NAMES("java.*", "javax.*", "jdk.*", "sun.*", "com.sun.crypto.*", "com.sun.jmx.*",
              "com.sun.jndi.*", "com.sun.management*", "com.sun.net.*", "com.sun.org.*",
              "com.sun.proxy*", "com.sun.security.*", "org.apache.tomcat.util.threads",
              "org.eclipse.jetty.util.thread*", "io.netty.util.concurrent", "com.zaxxer.hikari*",
              "org.apache.commons.pool2*", "com.google.common.util.concurrent"),
        frame->module);
}

/* clang-format off */
const struct runtime_rules hotspot_rules = {
    .name = "HotSpot",
    .language = LANGUAGE_JAVA,
    .frame_rules = FRAME_RULES(
        /* Object.wait() ends by entering the monitor again, so the monitor goes first. */
        {WAIT_JAVA_SYNCHRONIZED, ANY_JAVA, .resource = RESOURCE_MONITOR},
        {WAIT_JVM_SAFEPOINT, "*!@(SafepointSynchronize::block|VMThread::wait_until_executed)",
         .outer = ANY_JAVA},
        {WAIT_JVM_ALLOCATION, "libjvm*!@(MemAllocator::*allocate*|*Heap::*allocate*|"
                              "*Heap::attempt_allocation*|?PageAllocator::alloc_page*)",
         .overrides_layout = true},

        /* Locks, which an idle pool's queue has too. */
        {WAIT_JAVA_LOCK, ANY_JAVA, .resource = RESOURCE_OBJECT_LOCK},
        {WAIT_JAVA_RWLOCK, ANY_JAVA, .resource = RESOURCE_OBJECT_RWLOCK},
        {WAIT_JAVA_RWLOCK, LOCKS "StampedLock.*", .resource = RESOURCE_PLAIN_LOCK},
        {WAIT_JAVA_CLASS_INIT, ANY_JAVA, .resource = RESOURCE_CLASS_INIT},

        /* Waits for work. */
        {WAIT_IDLE_JAVA_POOL, "java:*!ThreadPoolExecutor.getTask"},
        {WAIT_IDLE_JAVA_POOL, CONCURRENT "@(ForkJoinPool.@(awaitWork|runWorker)|"
                                         "DelayScheduler.loop)",
         .callee = "java:*!@(LockSupport|Unsafe).park*"},
        {WAIT_IDLE_JAVA_POOL, JETTY "@(QueuedThreadPool*.idleJobPoll|QueuedThreadPool.join|"
                                    "*ReservedThread.@(reservedWait|waitForTask))"},
        {WAIT_IDLE_JAVA_POOL, NETTY "@(*EventExecutor.takeTask|"
                                    "HashedWheelTimer$Worker.waitForNextTick)"},
        {WAIT_IDLE_JAVA_POOL, "java:java.util!TimerThread.mainLoop", .callee = LANG "Object.wait"},
        {WAIT_IDLE_JVM, "java:java.lang.ref!@(*ReferenceQueue.remove*|"
                        "Reference.waitForReferencePendingList)"},
        {WAIT_IDLE_JVM, LANG "VirtualThread.takeVirtualThreadListToUnblock"},
        {WAIT_IDLE_CONDVAR, "java:sun.net.www.http!KeepAliveCache.run", .direct = true},
        {WAIT_IDLE_CONDVAR, "java:sun.nio.fs!AbstractWatchService.@(take|poll)"},
        {WAIT_IDLE_CONDVAR, "java:org.apache.catalina.core!StandardServer.await"},
        /* The selectors of servers. Any other may also wait for a backend, which demand shows. */
        {WAIT_IDLE_EPOLL, "java:@(sun.net.httpserver!ServerImpl$Dispatcher.run|sun.nio.ch!Poller.*|"
                          "org.apache.tomcat.util.net!NioEndpoint$Poller.run)",
         .from = WAIT_EPOLL, .direct = true},

        /* Waits in mid-task. */
        {WAIT_JAVA_EMPTY_POOL, "java:@(com.zaxxer.hikari.util!ConcurrentBag.borrow|"
                               "org.apache.*.pool2.impl!Generic*ObjectPool.borrowObject|"
                               "org.apache.http.pool!AbstractConnPool.getPoolEntryBlocking|"
                               "org.apache.tomcat.jdbc.pool!FairBlockingQueue.poll)",
         .direct = true},
        {WAIT_JAVA_EMPTY_POOL, TOMCAT "LimitLatch.countUpOrAwait"},
        {WAIT_FULL_QUEUE, CONCURRENT "*@(Queue|Deque).@(put*|offer*|transfer|tryTransfer)",
         .caller = "!(" CONCURRENT "SynchronousQueue*)", .direct = true},
        {WAIT_TASK_GROUP, CONCURRENT "ForkJoinTask.*", .resource = RESOURCE_FUTURE, .direct = true,
         .callee = PARK},
        {WAIT_JAVA_SUBTASK, PARK, .resource = RESOURCE_FUTURE, .outer = POOL_WORKER},

        /* Waits that may be either. */
        {WAIT_FUTURE, ANY_JAVA, .resource = RESOURCE_FUTURE},
        {WAIT_LATCH, ANY_JAVA, .resource = RESOURCE_LATCH},
        {WAIT_SEMAPHORE, ANY_JAVA, .resource = RESOURCE_SEMAPHORE},
        {WAIT_BARRIER, ANY_JAVA, .resource = RESOURCE_BARRIER},
        {WAIT_JAVA_EMPTY_QUEUE, CONCURRENT "*@(Queue|Deque).@(take*|poll*)", .direct = true},
        {WAIT_JAVA_CONDITION, LOCKS "*ConditionObject.await*"},
        {WAIT_JAVA_OBJECT_WAIT, LANG "Object.wait*"},
        {WAIT_JAVA_THREAD_PARK, "java:jdk.internal.misc!Unsafe.park"},
        {WAIT_JAVA_THREAD_SLEEP, LANG "Thread.sleep*"},

        /* The same waits in a JVM that was not read. */
        {WAIT_JAVA_MONITOR, "*!ObjectMonitor::@(EnterI|ReenterI|enter*|reenter*)"},
        {WAIT_JAVA_WAIT, "*!ObjectMonitor::wait"},
        {WAIT_JAVA_PARK, "*!Parker::park"},
        {WAIT_JAVA_SLEEP, "*!@(JVM_Sleep*|JavaThread::sleep*)"},
        {WAIT_JVM_SAFEPOINT, "*!@(SafepointSynchronize::block|VMThread::wait_until_executed)"},

        /* The JVM's own threads. */
        {WAIT_IDLE_JVM, "libjvm*!@(CompileQueue::get|NMethodSweeper::sweeper_loop|"
                        "*_thread_entry|WatcherThread::*|VMThread::@(run|loop)|"
                        "ConcurrentGCThread::run|GCTaskThread::run|Threads::destroy_vm)",
         .resource = RESOURCE_CONDVAR},
        {WAIT_IDLE_JVM, "libjvm*!@(signal_thread_entry|GangWorker::@(run|loop)|WorkerThread::run|"
                        "VMThread::@(run|loop)|ConcurrentGCThread::run)",
         .resource = RESOURCE_SEMAPHORE},
        /* In a stripped libjvm, a condition variable could be any of the above. */
        {WAIT_FUTEX, "*!*pthread_cond_*wait*", "libjvm*!"}),
    .modules = NAMES("libjvm*", "java", "libjava.so", "libjli.so", "libnio.so", "libnet.so",
                     "libzip.so"),
    .is_library_function = is_library_function,
    .task_functions = NAMES("Filter$Chain.doFilter", "HttpServlet.service",
                            "ApplicationFilterChain.doFilter", "ServletHandler.doHandle"),
    .gc_functions = NAMES("ConcurrentGCThread::run", "GangWorker::run", "GangWorker::loop",
                          "WorkerThread::run", "GCTaskThread::run", "VM_G1*", "VM_CGC_Operation::*",
                          "VM_GenCollect*", "VM_Serial*", "VM_Parallel*", "VM_CMS*",
                          "VM_CollectForMetadataAllocation::*", "VM_Shenandoah*", "VM_Z*", "VM_X*"),
};
/* clang-format on */
