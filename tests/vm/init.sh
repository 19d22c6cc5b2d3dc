#!/bin/sh
# The virtual machine's only job. Each case writes "@@ NAME", and its output, to the second port.
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo +cpu +memory >/sys/fs/cgroup/cgroup.subtree_control
echo 1 >/proc/sys/kernel/yama/ptrace_scope
ip link set lo up
printf 'root:x:0:0::/:/bin/sh\nann:x:1001:1001::/:/bin/sh\nbob:x:1002:1002::/:/bin/sh\n' >/etc/passwd
export WORKLOAD_PRIVATE=1
cd /tmp || exit
exec >/dev/ttyS1 2>&1

# Usage: start USER PARTS. Sets pid.
start() {
    rm -f ./*
    mkfifo -m 666 ready
    su "$1" -c "exec workload $2" >ready &
    pid=$!
    read -r _ <ready
}

stop() {
    kill -9 "$pid"
    wait "$pid" 2>/dev/null
}

# Usage: watch NAME USER. Emulation makes each read many times dearer.
watch() {
    echo "@@ $1"
    su "$2" -c "threadtop -p $pid --json --duration 3 --max-overhead 50" 2>&1 | cat
}

# Usage: try NAME OWNER WATCHER PARTS
try() {
    start "$2" "$4 wait:300"
    watch "$1" "$3"
    stop
}

# Usage: confine NAME FILE VALUE
confine() {
    mkdir "/sys/fs/cgroup/$1"
    echo "$pid" >"/sys/fs/cgroup/$1/cgroup.procs"
    echo "$3" >"/sys/fs/cgroup/$1/$2"
}

waits="pool:2 sem:1 sleep epoll select accept pipefull:1 pipeempty tcp:1 unix flock:1 fcntl"
try waits root root "$waits"
try idle root root "pool sem epoll select join accepted"
try contention root root "mutex:4 pool:20"
try deadlock root root "deadlock:3 pool"
try abandoned root root abandoned:2
try affinity root root "pin spin:4"
try mmap root root mmap:8
try names root root names

denials() {
    dmesg | grep -c 'ptrace attach'
}
try yama ann ann "$waits sleepy:2 tick"
echo "@@ yama-denials"
denials
try yama-mmap ann ann mmap:8
echo "@@ yama-command"
su ann -c "threadtop --json --max-overhead 50 -- workload deadlock exit:3000 2>&1 >/dev/null"
try other-user bob ann "pin spin:2 pool:3"

start root "spin:2"
confine quota cpu.max "50000 100000"
watch quota root
stop

start root "pool:2 spin"
confine frozen cgroup.freeze 1
watch frozen root
stop

mkdir /sys/fs/cgroup/high
echo 24M >/sys/fs/cgroup/high/memory.high
sh -c "echo 0 >/sys/fs/cgroup/high/cgroup.procs; exec workload grow:2" >/dev/null &
pid=$!
until grep -q '^high [1-9][0-9]' /sys/fs/cgroup/high/memory.events; do sleep 0.2; done
watch memory-high root
stop

mount -o remount,hidepid=2 /proc
try hidepid-other bob ann pool
try hidepid-own ann ann "pipefull:2"

echo "@@ end"
sleep 1
poweroff -f
