#!/bin/sh
# Usage: deb.sh TREE DIRECTORY. Packs what `make install` has put under TREE into DIRECTORY.
set -eu
tree=$(cd "$1" && pwd)
program=$tree/usr/bin/threadtop
version=$("$program" --version | cut -d ' ' -f 2)

strip "$program"
gzip -9n "$tree/usr/share/man/man1/threadtop.1"

# dpkg-shlibdeps wants to be in a source package.
mkdir "$tree/debian" "$tree/DEBIAN"
touch "$tree/debian/control"
depends=$(cd "$tree" && dpkg-shlibdeps -O "$program" 2>/dev/null)
rm -r "$tree/debian"

cat >"$tree/DEBIAN/control" <<EOF
Package: threadtop
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The threadtop project
Installed-Size: $(du -sk "$tree/usr" | cut -f 1)
Depends: ${depends#*=}
Section: admin
Priority: optional
Description: live monitor of what a process's threads are waiting for
 Shows parallelism, thread states, kernel wait channels, contended locks and
 stacks of a running process, without stopping it and without root.
EOF
chmod -R u=rwX,go=rX,g-s "$tree"
dpkg-deb --root-owner-group --build "$tree" "$2"
