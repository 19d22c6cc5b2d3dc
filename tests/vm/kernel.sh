#!/bin/sh
# Usage: kernel.sh SUITE DIRECTORY. Leaves that release's kernel in DIRECTORY/vmlinuz, and in
# DIRECTORY/modules the modules that the tests need, named so that they sort in order of loading.
set -eu
wanted='virtio_pci virtio_blk crc32c_generic ext4 fuse nfsd nfsv4 tcp_diag udp_diag unix_diag'
rm -rf "$2"
sh src/packaging/unpack.sh --alone "$1" amd64 "$2/package" linux-image-cloud-amd64
cd "$2"
[ -d package/lib ] || ln -s usr/lib package/lib
version=$(ls package/lib/modules)
/sbin/depmod -b package "$version"
mkdir modules
# shellcheck disable=SC2086 # the modules are words
/sbin/modprobe -C /dev/null -d package -S "$version" --show-depends -a $wanted >order
awk '$1 == "insmod" && !seen[$2]++ { printf "%02d %s\n", ++count, $2 }' order |
    while read -r number path; do
        xz -dcf "$path" >"modules/$number-$(basename "$path" .xz)"
    done
cp "package/boot/vmlinuz-$version" vmlinuz
rm -r package order
