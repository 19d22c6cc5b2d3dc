#!/bin/sh
# Usage: archive.sh VERSION FILE. Packs the files that git tracks, as they are in the working tree,
# and an RPM spec for `rpmbuild -tb FILE`. The same files and commit give the same bytes.
set -eu
if [ ! -e .git ]; then
    echo "The archive is made from a git checkout, and this is none." >&2
    exit 1
fi
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
top=threadtop-$1
mkdir -p "$stage/$top" "$(dirname "$2")"

git ls-files -z >"$stage/files"
xargs -0 cp --parents -t "$stage/$top" <"$stage/files"
sed "s/@VERSION@/$1/" src/packaging/threadtop.spec.in >"$stage/$top/threadtop.spec"
tar -c -f "$2" -I 'gzip -9n' -C "$stage" --sort=name --mtime="@$(git log -1 --format=%ct)" \
    --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX "$top"
