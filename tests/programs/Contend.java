import java.util.concurrent.Executors;

/** An idle pool, and as many threads as the argument says in one synchronized block. */
public class Contend {
    static final Object MONITOR = new Object();
    static volatile long sum;

    static void contend() {
        for (;;) {
            synchronized (MONITOR) {
                for (long end = System.nanoTime() + 2_000_000; System.nanoTime() < end;) {
                    sum++;
                }
            }
        }
    }

    public static void main(String[] args) {
        var pool = Executors.newFixedThreadPool(8);
        for (int i = 0; i < 8; i++) {
            pool.execute(() -> { });
        }
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            new Thread(Contend::contend, "contend-" + i).start();
        }
        System.out.println("ready");
    }
}
