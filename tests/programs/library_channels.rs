// Blocks one named thread in each wait of Rust's standard library.
use std::sync::{mpsc, Arc, Barrier, Condvar, Mutex};
use std::{thread, time::Duration};

fn start(name: &str, function: impl FnOnce() + Send + 'static) {
    thread::Builder::new().name(name.into()).spawn(function).unwrap();
}

fn main() {
    let (_sender, receiver) = mpsc::channel::<u8>();
    start("recv", move || receiver.recv().map(drop).unwrap());
    let (_sender, receiver) = mpsc::sync_channel::<u16>(1);
    start("recv-timeout", move || receiver.recv_timeout(Duration::from_secs(9999)).map(drop).unwrap());
    let (sender, _receiver) = mpsc::sync_channel::<u32>(1);
    start("send", move || loop { sender.send(0).unwrap() });
    let (sender, _receiver) = mpsc::sync_channel::<u64>(0);
    start("rendezvous", move || sender.send(0).unwrap());
    let barrier = Arc::new(Barrier::new(2));
    start("barrier", move || drop(barrier.wait()));
    start("condvar", || drop(Condvar::new().wait(Mutex::new(()).lock().unwrap())));
    println!("ready");
    loop {
        thread::park();
    }
}
