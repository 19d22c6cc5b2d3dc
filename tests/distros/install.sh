#!/bin/sh
# Usage: install.sh DIRECTORY NAME. Makes DIRECTORY/NAME the root directory of a distribution, with
# compilers for C and C++ and without debug symbols.
set -eu
mkdir -p "$1"
root=$(cd "$1" && pwd)/$2

# What `make programs static` needs.
BUILD_PACKAGES='make pkg-config libncurses-dev libproc2-dev libjansson-dev zlib1g-dev libdw-dev
    libiberty-dev libmnl-dev libtraceevent-dev liblzma-dev libbz2-dev libzstd-dev libcmocka-dev
    findutils sed'

# Usage: debian SUITE PACKAGE...
debian() {
    suite=$1 && shift
    sh "$(dirname "$0")/../../src/packaging/unpack.sh" "$suite" amd64 "$root" \
        base-files libc-bin dash coreutils ncurses-base g++ gcc-multilib "$@"
    # Where /usr is merged, libc6-i386's scripts make these.
    [ -e "$root/lib32" ] || ln -s usr/lib32 "$root/lib32"
    [ -L "$root/lib/ld-linux.so.2" ] || ln -s /lib32/ld-linux.so.2 "$root/lib/ld-linux.so.2"
}

# Usage: sysroot GLIBC_VERSION GCC_VERSION. The sysroot holds an enterprise distribution's own
# build of glibc. The compilers run outside it, from NAME.tools.
sysroot() {
    if ! command -v micromamba >/dev/null; then
        echo "glibc $1 comes from conda-forge; install micromamba, and run this again" >&2
        exit 1
    fi
    micromamba create --quiet --yes --override-channels --channel conda-forge \
        --prefix "$root.tools" "sysroot_linux-64=$1" "gxx_impl_linux-64=$2" >/dev/null
    cp -a "$root.tools/x86_64-conda-linux-gnu/sysroot" "$root"
    cp -L "$root.tools/lib/libstdc++.so.6" "$root.tools/lib/libgcc_s.so.1" "$root/lib64"
    # Only where RHEL keeps it, which is not where Debian does.
    install -D -m 644 "$(infocmp xterm | sed -n '1s/.*file: //p')" "$root/usr/share/terminfo/x/xterm"
}

echo "Unpacking $2"
rm -rf "$root" "$root.tools"
# shellcheck disable=SC2086 # the packages are words
case $2 in
debian-11) debian bullseye ;;
debian-13) debian trixie $BUILD_PACKAGES ;;
debian-unstable) debian sid $BUILD_PACKAGES ;;
glibc-2.17) sysroot 2.17 11 ;;
glibc-2.28) sysroot 2.28 13 ;;
*) echo "No distribution is called $2" >&2 && exit 2 ;;
esac
mkdir -p "$root/tmp" "$root/opt"
echo root:x:0:0::/root:/bin/sh >"$root/etc/passwd"
