import java.util.Timer;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Parks a named thread in each kind of wait. Each line of input makes it collect garbage. */
public class Parked {
    interface Job {
        void run() throws Exception;
    }

    static class Account {}

    static class SlowClass {
        static {
            forever();
        }

        static void use() {}
    }

    static final Account account = new Account(), mailbox = new Account();
    static final ReentrantLock lock = new ReentrantLock(), otherLock = new ReentrantLock();
    static final ReentrantLock abandoned = new ReentrantLock();
    static final ReadWriteLock written = new ReentrantReadWriteLock();
    static final ReadWriteLock read = new ReentrantReadWriteLock();
    static final CountDownLatch warm = new CountDownLatch(1);
    static volatile Object garbage;

    static void forever() {
        while (true)
            LockSupport.park();
    }

    static void rest() throws InterruptedException {
        Thread.sleep(Long.MAX_VALUE);
    }

    /** Returns once the thread has ended, or waits. */
    static Thread start(String name, Job job) throws InterruptedException {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE && !name.equals("class-waiter"))
            Thread.sleep(1);
        return thread;
    }

    static void inside(Object monitor, Job job) throws Exception {
        synchronized (monitor) {
            job.run();
        }
    }

    static void holding(Lock held) throws InterruptedException {
        held.lock();
        rest();
    }

    static void locks() throws Exception {
        start("monitor-holder", () -> inside(account, Parked::rest));
        start("monitor-waiter-1", () -> inside(account, Parked::rest));
        start("monitor-waiter-2", () -> inside(account, Parked::rest));
        start("static-holder", () -> inside(Parked.class, Parked::rest));
        start("static-waiter", () -> inside(Parked.class, Parked::rest));
        start("notified-waiter", () -> inside(mailbox, mailbox::wait));
        start("notified-holder", () -> inside(mailbox, () -> {
            mailbox.notify();
            rest();
        }));
        start("lock-holder", () -> holding(lock));
        start("lock-waiter-1", lock::lock);
        start("lock-waiter-2", lock::lock);
        start("other-holder", () -> holding(otherLock));
        start("other-waiter", otherLock::lock);
        start("written-holder", () -> holding(written.writeLock()));
        start("written-waiter", written.readLock()::lock);
        start("read-holder", () -> holding(read.readLock()));
        start("read-waiter", read.writeLock()::lock);
        start("abandoned-holder", abandoned::lock).join();
        start("abandoned-waiter", abandoned::lock);
        start("class-holder", () -> SlowClass.use());
        start("class-waiter", () -> SlowClass.use());
    }

    static void otherWaits() throws Exception {
        Thread sleeper = start("sleeper, with a long name: caf\u00e9 \u4e16\u754c", Parked::rest);
        start("join", sleeper::join);
        Object nobodyNotifies = new Object();
        start("object-wait", () -> inside(nobodyNotifies, nobodyNotifies::wait));
        start("semaphore", new Semaphore(0)::acquire);
        start("latch", new CountDownLatch(1)::await);
        start("future", new FutureTask<>(() -> 1)::get);
        start("completable", new CompletableFuture<>()::get);
        start("barrier", new CyclicBarrier(2)::await);
        start("take", new LinkedBlockingQueue<>()::take);
        start("handoff-take", new SynchronousQueue<>()::take);
        start("handoff-put", () -> new SynchronousQueue<>().put(1));
        BlockingQueue<Integer> full = new ArrayBlockingQueue<>(1);
        full.put(1);
        start("put", () -> full.put(2));
        Executors.newSingleThreadExecutor(job -> new Thread(job, "executor")).submit(() -> 1).get();
        new Timer("timer");
    }

    static void innermost(long nanos) {
        LockSupport.parkNanos(nanos);
    }

    static void middle(long nanos) {
        innermost(nanos);
    }

    static void outermost(long nanos) {
        middle(nanos);
    }

    /** With -Xbatch, these calls have been compiled and inlined by the time that one blocks. */
    static void warmUpAndBlock() {
        for (int i = 0; i < 1000; i++) {
            LockSupport.unpark(Thread.currentThread());
            outermost(1);
        }
        warm.countDown();
        while (true)
            outermost(Long.MAX_VALUE);
    }

    public static void main(String[] args) throws Exception {
        locks();
        otherWaits();
        Thread inlined = start("inlined", Parked::warmUpAndBlock);
        warm.await();
        while (inlined.getState() == Thread.State.RUNNABLE)
            Thread.sleep(1);
        System.out.println("ready");
        for (int round = 3; System.in.read() >= 0; round++) {
            for (int i = 0; i < 10000; i++)
                garbage = new byte[1000];
            System.gc();
            start("lock-waiter-" + round, lock::lock);
            start("monitor-waiter-" + round, () -> inside(account, Parked::rest));
        }
    }
}
