#!/bin/sh
# Usage: deb.sh TREE DIRECTORY. Packs what `make install` has put under TREE into DIRECTORY.
set -eu
if ! command -v dpkg-shlibdeps >/dev/null; then
    echo "A Debian package is built on Debian or Ubuntu, with \`make deps deb\`." >&2
    exit 1
fi
tree=$(cd "$1" && pwd)
program=$tree/usr/bin/threadtop
version=$("$program" --version | cut -d ' ' -f 2)

strip --remove-section=.comment "$program"
gzip -9n "$tree/usr/share/man/man1/threadtop.1"

# dpkg-shlibdeps wants to be in a source package.
mkdir "$tree/debian" "$tree/DEBIAN"
touch "$tree/debian/control"
depends=$(cd "$tree" && dpkg-shlibdeps -O "$program" 2>/dev/null)
rm -r "$tree/debian"
# libiberty is linked in, since it has no shared library, and its licence asks for its source.
# shellcheck disable=SC2016 # dpkg-query expands them
built_using=$(dpkg-query -W -f '${source:Package} (= ${source:Version})' libiberty-dev)
(cd "$tree" && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)

cat >"$tree/DEBIAN/control" <<EOF
Package: threadtop
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The threadtop project
Installed-Size: $(du -sk "$tree/usr" | cut -f 1)
Depends: ${depends#*=}
Built-Using: $built_using
Section: admin
Priority: optional
Description: live monitor of what a process's threads are waiting for
 Shows parallelism, thread states, kernel wait channels, contended locks and
 stacks of a running process, without stopping it and without root.
EOF
chmod -R u=rwX,go=rX,g-s "$tree"
dpkg-deb --root-owner-group --build "$tree" "$2"
