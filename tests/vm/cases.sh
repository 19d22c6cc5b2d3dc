# shellcheck shell=sh disable=SC2034 # init.sh uses pid
# The cases of test_vm.py. init.sh has the functions.
waits="pool:2 sem:1 sleep epoll select accept pipefull:1 pipeempty tcp:1 unix flock:1 fcntl"
try waits root root "$waits"
try idle root root "pool sem epoll select join accepted"
try contention root root "mutex:4 pool:20"
try deadlock root root "deadlock:3 pool"
try abandoned root root abandoned:2
try affinity root root "pin spin:4"
try mmap root root mmap:8
try names root root names

# Usage: try_program NAME COMMAND...
try_program() {
    name=$1 && shift
    rm -f ready
    mkfifo ready
    "$@" >ready &
    pid=$!
    read -r word _ <ready
    if [ "$word" = ready ]; then watch "$name" root && stop; fi
}
try_program wakers stages 2 sleep
try_program futex_wait futex2 wait
try_program futex_waitv futex2 waitv

# The owner has no kernel stacks to make up for a lack of wait channels.
echo 0 >/proc/sys/kernel/yama/ptrace_scope
try owner ann ann "$waits"
try owner-idle ann ann "pool sem epoll select join accepted"
try owner-deadlock ann ann "deadlock:3 pool"
try owner-mmap ann ann mmap:8
echo 1 >/proc/sys/kernel/yama/ptrace_scope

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
