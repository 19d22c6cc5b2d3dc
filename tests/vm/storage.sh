# shellcheck shell=sh disable=SC2154 # init.sh sets pid
# The cases of test_storage.py. init.sh has the functions.
mkdir -p /srv/db /export
mount -t tmpfs tmpfs /export
head -c 16777216 /dev/zero >/export/data
chmod -R a+rX /srv /export

# Usage: watch_all NAME. As root, as the owner, and as the owner under Yama.
watch_all() {
    record "$1-root" root
    echo 0 >/proc/sys/kernel/yama/ptrace_scope
    record "$1-owner" ann
    echo 1 >/proc/sys/kernel/yama/ptrace_scope
    record "$1-yama" ann
}

# Usage: record NAME USER
record() {
    watch "$1" "$2" "--record /tmp/recording"
    echo "@@ $1.recording"
    base64 /tmp/recording
    rm /tmp/recording
}

counters() {
    cat /proc/"$pid"/task/*/schedstat
}

await_stall() {
    until [ "$(counters)" = "$(sleep 0.5 && counters)" ]; do sleep 0.1; done
}

# Usage: await_count FILE KEY MINIMUM
await_count() {
    until [ "$(awk -v key="$2" '$1 == key { print $2 }' "$1")" -ge "$3" ]; do sleep 0.2; done
}

# Its threads may take long to leave the kernel, and the next case has a disk of its own.
abandon() {
    kill -9 "$pid"
    umount -l /srv/db 2>/dev/null
}

# With no rpc.mountd to answer the NFS server's questions, the answers are put in its caches: the
# client's name, the export's flags (fsid, no_subtree_check), and the path of fsid 0. The server
# starts first, since it opens no file in its grace period.
mount -t nfsd nfsd /proc/fs/nfsd
echo '-2 -3 +4' >/proc/fs/nfsd/versions
echo 10 >/proc/fs/nfsd/nfsv4gracetime
echo 'tcp 2049' >/proc/fs/nfsd/portlist
echo 2 >/proc/fs/nfsd/threads
never=2147483647
echo "nfsd 127.0.0.1 $never local" >/proc/net/rpc/auth.unix.ip/channel
echo "local /export $never $((0x2400)) 65534 65534 0" >/proc/net/rpc/nfsd.export/channel
printf '%s\n' "local 1 \\x00000000 $never /export" >/proc/net/rpc/nfsd.fh/channel

readers="uncached mapped lookup"

mkfifo /fuse-ready
stalling_fs /export /srv/db /stalled -oallow_other >/fuse-ready &
read -r _ </fuse-ready
start ann "$readers" /srv/db
touch /stalled
await_stall
watch_all fuse
rm /stalled
abandon

mount -t nfs4 -o ro,vers=4.2,addr=127.0.0.1,clientaddr=127.0.0.1 127.0.0.1:/ /srv/db
head -c 1 /srv/db/data >/dev/null
start ann "$readers" /srv/db
# If the server refused connections instead, the client's threads would wake every 3 s to retry.
ip link set lo down
await_stall
watch_all nfs
abandon

mkswap /dev/vda >/dev/null
swapon /dev/vda
mkdir /sys/fs/cgroup/small
echo $$ >/sys/fs/cgroup/small/cgroup.procs
start ann roam:2
echo $$ >/sys/fs/cgroup/cgroup.procs
echo 24M >/sys/fs/cgroup/small/memory.high
await_count /sys/fs/cgroup/small/memory.stat pgmajfault 50
watch_all swap
abandon

# Usage: await_writes DEVICE. Nothing is written before the journal or the page cache is full.
await_writes() {
    until [ "$(awk '{ print $7 }' "/sys/block/$1/stat")" -ge 512 ]; do sleep 0.2; done
}

mount -t ext4 /dev/vdb /srv/db
start ann mkdir:3 /srv/db
await_writes vdb
watch_all journal
abandon

echo $((8 << 20)) >/proc/sys/vm/dirty_bytes
mount -t ext4 /dev/vdc /srv/db
start ann log:2 /srv/db
await_writes vdc
watch_all dirty
