"""Two threads take two RLocks in opposite orders."""

import threading
import time

account, ledger = threading.RLock(), threading.RLock()
all_ready = threading.Barrier(3)


def debit():
    with account:
        all_ready.wait()
        ledger.acquire()


def credit():
    with ledger:
        all_ready.wait()
        account.acquire()


for work in (debit, credit):
    threading.Thread(target=work, name=f"{work.__name__}-with-a-long-name").start()
all_ready.wait()
print("ready", flush=True)
time.sleep(3600)
