#!/bin/sh
# Usage: fetch-kernel.sh FILE. Takes the image out of Debian's cloud kernel, without installing it.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"

newest() {
    apt-cache depends linux-image-cloud-amd64 2>/dev/null | awk '/Depends: linux-image/ { print $2 }'
}
fetch() {
    [ -n "$(newest)" ] && (cd "$work" && apt-get download -qq -o APT::Sandbox::User=root "$(newest)")
}

# Package lists that are missing or old name no kernel that can still be had.
if ! fetch && ! { [ "$(id -u)" = 0 ] && apt-get update -qq && fetch; }; then
    echo "Cannot download linux-image-cloud-amd64. On Debian, run apt-get update;" \
        "elsewhere, copy a kernel image to $1." >&2
    exit 1
fi
mkdir -p "$(dirname "$1")"
dpkg-deb --fsys-tarfile "$work"/*.deb | tar -xO --wildcards './boot/vmlinuz-*' >"$1"
