#!/bin/sh
# Usage: enter.sh ROOT COMMAND... Runs the command under this process id, with ROOT as its root
# directory and the checkout at /usr/src/threadtop. It takes user namespaces, and no privilege.
set -eu
[ "$1" = --unshared ] || exec unshare --map-root-user --mount sh "$0" --unshared "$@"
root=$2
shift 2

bind() {
    mkdir -p "$root$2"
    mount --rbind "$1" "$root$2"
}
bind /dev /dev
bind /proc /proc
bind /sys /sys
bind "$(dirname "$0")/../.." /usr/src/threadtop
unset TMPDIR
exec unshare --root "$root" --wd /tmp "$@"
