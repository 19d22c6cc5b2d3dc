// Usage: Service [compute|deadlock]. A JVM of 500 threads, 50 of which wake 50 times a second.
// For each byte of input it prints the work that "compute" has done, and the time.
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;

public class Service {
    static final Object ledger = new Object();
    static final ReentrantLock index = new ReentrantLock();
    static volatile long work, sum;

    static void pause(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException stop) {
            throw new IllegalStateException(stop);
        }
    }

    static void calculate(int rounds) {
        long value = sum;
        for (int i = 0; i < rounds; i++)
            value = value * 31 + i ^ value >> 7;
        sum = value;
    }

    static void handle(int depth) {
        if (depth > 0) {
            handle(depth - 1);
            return;
        }
        synchronized (ledger) {
            calculate(2000);
        }
        index.lock();
        calculate(2000);
        index.unlock();
        pause(20);
    }

    static void cross(Object first, Object second) {
        synchronized (first) {
            pause(100);
            synchronized (second) {
                calculate(1);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        String extra = args.length > 0 ? args[0] : "";
        ((ThreadPoolExecutor) Executors.newFixedThreadPool(432)).prestartAllCoreThreads();
        for (int i = 0; i < 50; i++)
            new Thread(() -> {
                while (true)
                    handle(ThreadLocalRandom.current().nextInt(20, 40));
            }).start();
        if (extra.equals("compute"))
            new Thread(() -> {
                for (;; work++)
                    calculate(10000);
            }).start();
        if (extra.equals("deadlock")) {
            Object left = new Object(), right = new Object();
            new Thread(() -> cross(left, right)).start();
            new Thread(() -> cross(right, left)).start();
        }
        pause(5000); // for the compilers
        System.out.println("ready");
        while (System.in.read() >= 0)
            System.out.println(work + " " + System.nanoTime() / 1e9);
    }
}
