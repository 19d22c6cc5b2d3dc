package bank;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** Two threads take a monitor and a ReentrantLock in opposite orders. */
public class Crossed {
    static class Account {}

    static final Account account = new Account();
    static final ReentrantLock ledger = new ReentrantLock();
    static final CountDownLatch bothHoldOne = new CountDownLatch(2);

    static void meet() {
        bothHoldOne.countDown();
        while (bothHoldOne.getCount() > 0)
            Thread.yield();
    }

    static void debit() {
        synchronized (account) {
            meet();
            ledger.lock();
        }
    }

    static void credit() {
        ledger.lock();
        meet();
        synchronized (account) {
            ledger.unlock();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Thread debit = new Thread(Crossed::debit, "debit-with-a-long-name");
        Thread credit = new Thread(Crossed::credit, "credit-with-a-long-name");
        debit.start();
        credit.start();
        while (debit.getState() != Thread.State.WAITING || credit.getState() != Thread.State.BLOCKED)
            Thread.sleep(10);
        System.out.println("ready");
        debit.join();
    }
}
