#!/bin/sh
# Usage: unpack.sh [--alone] SUITE ARCH DIRECTORY PACKAGE...
# Unpacks Debian's packages, and those that they depend on unless --alone is given, into DIRECTORY.
# It installs nothing, runs none of their scripts, and needs no root. They come from $DEBIAN_MIRROR,
# or else from the mirror that this machine uses.
set -eu
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
if ! command -v apt-get >/dev/null || [ ! -e $keyring ]; then
    echo "This goal unpacks Debian's packages, which takes apt-get and debian-archive-keyring." >&2
    exit 1
fi
alone=''
[ "$1" != --alone ] || { alone=yes && shift; }
suite=$1 arch=$2
mkdir -p "$3"
directory=$(cd "$3" && pwd)
shift 3

# shellcheck disable=SC2016 # apt expands it
mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)}
if [ -z "$mirror" ]; then
    echo "No Debian mirror is known here. Run apt-get update, or set DEBIAN_MIRROR." >&2
    exit 1
fi

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/archives/partial" "$state/none"
touch "$state/status"
echo "deb [signed-by=$keyring] $mirror $suite main" >"$state/sources.list"
cat >"$state/apt.conf" <<END
Dir::State "$state"; Dir::State::status "$state/status"; Dir::Cache "$state";
Dir::Etc::SourceList "$state/sources.list"; Dir::Etc::SourceParts "$state/none";
APT::Architecture "$arch"; #clear APT::Architectures; APT::Architectures { "$arch"; };
#clear APT::Update; #clear DPkg::Post-Invoke;
APT::Sandbox::User "$(id -un)"; APT::Install-Recommends "false"; Acquire::Languages "none";
END
apt() {
    program=$1 && shift
    "apt-$program" -c "$state/apt.conf" -qq "$@"
}

apt get update --error-on=any
if [ -n "$alone" ]; then
    # A kernel's package of a fixed name is empty, and depends on the current version.
    images=$(apt cache depends "$@" | awk '/Depends: linux-(image|binary|modules)-/ { print $2 }')
    # shellcheck disable=SC2086 # the packages are words
    (cd "$state/archives" && apt get download "$@" $images)
else
    apt get install --download-only --yes "$@"
fi
for package in "$state"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$directory"
done
