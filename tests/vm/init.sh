#!/bin/sh
# The virtual machine's only job: it runs /cases.sh. Each case writes "@@ NAME", and then its output.
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo +cpu +memory >/sys/fs/cgroup/cgroup.subtree_control
echo 1 >/proc/sys/kernel/yama/ptrace_scope
ip link set lo up
[ ! -d /modules ] || for module in /modules/*; do insmod "$module"; done
printf 'root:x:0:0::/:/bin/sh\nann:x:1001:1001::/:/bin/sh\nbob:x:1002:1002::/:/bin/sh\n' >/etc/passwd
export WORKLOAD_PRIVATE=1
cd /tmp || exit

# Usage: start USER PARTS [DIRECTORY]. Sets pid.
start() {
    rm -f ./*
    mkfifo -m 666 ready
    su "$1" -c "cd ${3:-.} && exec workload $2" >ready &
    pid=$!
    read -r _ <ready
}

stop() {
    kill -9 "$pid"
    wait "$pid" 2>/dev/null
}

# Usage: watch NAME USER [OPTIONS]. Emulation makes each read many times dearer.
watch() {
    echo "@@ $1"
    su "$2" -c "threadtop -p $pid --json --duration 3 --max-overhead 50 ${3:-}" 2>&1 | cat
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

# shellcheck source=/dev/null
. /cases.sh

echo "@@ end"
sleep 1
poweroff -nf
