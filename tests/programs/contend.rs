// An idle pool, and as many threads as the argument says on one Mutex.
use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

static LEDGER: Mutex<u64> = Mutex::new(0);
static JOBS: Mutex<bool> = Mutex::new(false);
static WORK: Condvar = Condvar::new();

#[inline(never)]
fn post_entry() {
    let mut total = LEDGER.lock().unwrap();
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(2) {
        *total += 1;
    }
}

fn main() {
    // After two notifications a Condvar's futex value is 2, just as a contended Mutex's is.
    WORK.notify_all();
    WORK.notify_all();
    for _ in 0..8 {
        thread::spawn(|| drop(WORK.wait_while(JOBS.lock().unwrap(), |ready| !*ready)));
    }
    for _ in 0..std::env::args().nth(1).unwrap().parse().unwrap() {
        thread::spawn(|| loop {
            post_entry()
        });
    }
    println!("ready");
    thread::sleep(Duration::from_secs(3600));
}
