// An idle pool whose workers share one receiver.
use std::sync::{mpsc, Arc, Mutex};
use std::thread;

#[inline(never)]
fn work(jobs: &Mutex<mpsc::Receiver<u32>>) {
    loop {
        let job = jobs.lock().unwrap().recv().unwrap();
        println!("{}", job);
    }
}

fn main() {
    let (_sender, receiver) = mpsc::channel();
    let jobs = Arc::new(Mutex::new(receiver));
    for _ in 0..4 {
        let jobs = Arc::clone(&jobs);
        thread::spawn(move || work(&jobs));
    }
    println!("ready");
    thread::sleep(std::time::Duration::from_secs(3600));
}
