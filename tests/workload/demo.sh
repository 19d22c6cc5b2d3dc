#!/bin/sh
# Usage: demo.sh BUILD_DIRECTORY SCENARIO [WRAPPER...]. Opens threadtop on a workload, which ends
# with it.
set -eu
build=$(cd "$1" && pwd)
cpus=$(nproc)

case $2 in
mixed) parts="mutex:4 duty:1 tcp:1 pipefull:1 flock:1 pool:8 epoll:1" ;;
idle) parts="pool:8 sem:4 epoll select" ;;
serial) parts="pool:8 sem:4 epoll spin:1" ;;
contention) parts="mutex:4 pool:220" ;;
sleepy) parts="sleepy:3" ;;
abandoned) parts="abandoned:3" ;;
deadlock) parts="deadlock:2 pool:4" ;;
deadlock3) parts="deadlock:3 pool:4" ;;
affinity) parts="pin spin:4" ;;
saturated) parts="spin:$((cpus * 4))" ;;
healthy | quota) parts="spin:$cpus" ;;
spin) parts="brieflock:2" ;;
barrier) parts="barrier:4" ;;
mmap) parts="mmap:8" ;;
fsync) parts="fsync:4" ;;
wal) parts="wal:4" ;;
pipe) parts="pipefull:4" ;;
input) parts="pipeempty:1" ;;
network) parts="tcp:4" ;;
flock) parts="flock:4" ;;
yield) parts="yield:$cpus" ;;
*)
    echo "SCENARIO is one of: mixed idle serial contention sleepy abandoned deadlock deadlock3" \
        "affinity saturated healthy quota spin barrier mmap fsync wal pipe input network flock yield" >&2
    exit 2
    ;;
esac

# Under the build directory, because /tmp may be in memory, where fsync never waits.
work=$(mktemp -d "$build/demo.XXXXXX")
pid='' group=''
finish() {
    if [ -n "$pid" ]; then
        kill "$pid" 2>/dev/null || true
        wait "$pid" 2>/dev/null || true
    fi
    [ -z "$group" ] || rmdir "$group"
    rm -rf "$work"
}
trap finish EXIT
trap 'exit 130' INT TERM HUP
cd "$work"

mkfifo ready
# shellcheck disable=SC2086 # the parts are words
"$build/workload" $parts >ready &
pid=$!
read -r _ <ready

if [ "$2" = quota ]; then
    if mkdir "/sys/fs/cgroup/cpu/threadtop-demo-$pid" 2>/dev/null; then
        group=/sys/fs/cgroup/cpu/threadtop-demo-$pid
        echo 50000 >"$group/cpu.cfs_quota_us"
    elif grep -qsw cpu /sys/fs/cgroup/cgroup.subtree_control &&
        mkdir "/sys/fs/cgroup/threadtop-demo-$pid" 2>/dev/null; then
        group=/sys/fs/cgroup/threadtop-demo-$pid
        echo 50000 >"$group/cpu.max"
    else
        echo "The quota scenario makes a cgroup, which takes root." >&2
        exit 1
    fi
    echo "$pid" >"$group/cgroup.procs"
fi

shift 2
"$@" "$build/threadtop" -p "$pid"
