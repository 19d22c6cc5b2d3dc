import com.sun.net.httpserver.*;
import java.net.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** One kind of trouble, or none, by the name of a method. */
public class Trouble {
    interface Job {
        void run() throws Exception;
    }

    static class Account {}

    static volatile long sink;
    static volatile Object garbage;

    static void start(String name, int count, Job job) {
        for (int i = 1; i <= count; i++)
            new Thread(() -> {
                try {
                    job.run();
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            }, name + "-" + i).start();
    }

    static void meet(CountDownLatch both) throws InterruptedException {
        both.countDown();
        both.await();
    }

    /** One thread takes a monitor and then a lock, and the other the reverse. */
    static void deadlock() throws Exception {
        Account account = new Account();
        Lock journal = new ReentrantLock();
        CountDownLatch both = new CountDownLatch(2);
        start("deposit", 1, () -> deposit(account, journal, both));
        start("audit", 1, () -> audit(account, journal, both));
        both.await();
    }

    static void deposit(Account account, Lock journal, CountDownLatch both) throws Exception {
        synchronized (account) {
            meet(both);
            journal.lock();
        }
    }

    static void audit(Account account, Lock journal, CountDownLatch both) throws Exception {
        journal.lock();
        meet(both);
        synchronized (account) {
            sink++;
        }
    }

    static void abandoned() throws Exception {
        Lock lock = new ReentrantLock();
        Thread careless = new Thread(lock::lock);
        careless.start();
        careless.join();
        start("teller", 3, () -> update(lock));
    }

    static void upgrade() {
        ReadWriteLock lock = new ReentrantReadWriteLock();
        start("loader", 1, () -> {
            lock.readLock().lock();
            update(lock.writeLock());
        });
    }

    static final Semaphore converters = new Semaphore(0);

    static void sem_convert(HttpExchange request) {
        converters.acquireUninterruptibly();
    }

    // Its clients have given up, so only the place shows that these threads are not idle.
    static void leaked() throws Exception {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", Trouble::sem_convert);
        server.setExecutor(Executors.newFixedThreadPool(8));
        server.start();
        for (int i = 0; i < 4; i++)
            try (Socket client = new Socket("127.0.0.1", server.getAddress().getPort())) {
                client.getOutputStream().write("GET / HTTP/1.0\r\n\r\n".getBytes());
            }
        while (converters.getQueueLength() < 4)
            Thread.sleep(10);
    }

    static void update(Lock lock) throws InterruptedException {
        lock.lock();
        try {
            Thread.sleep(20);
        } finally {
            lock.unlock();
        }
    }

    static void contention() {
        Lock lock = new ReentrantLock(true);
        start("teller", 5, () -> {
            while (true)
                update(lock);
        });
    }

    /** The same, while collections keep moving the lock. */
    static void moving() {
        contention();
        start("collector", 1, () -> {
            while (true) {
                for (int i = 0; i < 4000; i++)
                    garbage = new byte[1000];
                Thread.sleep(100);
            }
        });
    }

    static void starved() throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        CountDownLatch all = new CountDownLatch(4);
        for (int i = 0; i < 4; i++)
            pool.submit(() -> render(pool, all));
        all.await();
    }

    static int render(ExecutorService pool, CountDownLatch all) throws Exception {
        meet(all);
        return pool.submit(() -> 1).get();
    }

    static void queue() {
        BlockingQueue<Integer> queue = new ArrayBlockingQueue<>(2);
        start("producer", 3, () -> emit(queue));
        start("consumer", 1, () -> drain(queue));
    }

    static void emit(BlockingQueue<Integer> queue) throws InterruptedException {
        while (true)
            queue.put(1);
    }

    static void drain(BlockingQueue<Integer> queue) throws InterruptedException {
        while (true)
            Thread.sleep(50L * queue.take());
    }

    static void idle() throws Exception {
        ((ThreadPoolExecutor) Executors.newFixedThreadPool(4)).prestartAllCoreThreads();
        Executors.newCachedThreadPool().submit(() -> 1).get();
        Executors.newScheduledThreadPool(2).scheduleAtFixedRate(() -> {}, 1, 1, TimeUnit.SECONDS);
        CountDownLatch ran = new CountDownLatch(1);
        new ForkJoinPool(2).execute(ran::countDown);
        ran.await();
        new Timer();
        start("listener", 2, new LinkedBlockingQueue<>()::take);
    }

    /** Keeps most of the heap alive, and allocates. */
    static void gc() {
        Runtime runtime = Runtime.getRuntime();
        Object[] live = new Object[(int) (runtime.maxMemory() * 0.8 / 52)];
        Arrays.setAll(live, i -> new long[4]);
        start("churn", 2, () -> {
            for (Random random = new Random(1);;)
                live[random.nextInt(live.length)] = new long[4];
        });
    }

    static long mix(long value) {
        for (int i = 0; i < 1000; i++)
            value = value * 31 + (value >>> 7);
        return value;
    }

    static void crunch() {
        while (true)
            sink = mix(sink);
    }

    static void busy() {
        start("cruncher", 1, Trouble::crunch);
    }

    /** By reflection, as this compiles for version 11 too. */
    static void virtual() throws Exception {
        Lock lock = new ReentrantLock();
        CountDownLatch held = new CountDownLatch(1);
        Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, (Runnable) () -> {
            lock.lock();
            held.countDown();
            while (true)
                LockSupport.park();
        });
        held.await();
        start("teller", 1, () -> update(lock));
    }

    public static void main(String[] args) throws Exception {
        Trouble.class.getDeclaredMethod(args[0]).invoke(null);
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
