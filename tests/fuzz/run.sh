#!/bin/sh
# Usage: run.sh BUILD_DIRECTORY RUNS. Runs each fuzzer from fixed seeds, made afresh.
set -eu
build=$1
rm -rf "$build/proc" "$build/recording"
mkdir "$build/proc" "$build/recording"

split -l 1 tests/fixtures/proc.txt "$build/proc/seed-"
echo '0: 0100007F:C350 0100007F:0050 01 00000000:00000005 00:00000000 00000000 0 0 7 1' \
    >"$build/proc/tcp"
# Every kind of line, in few enough bytes to be mutated quickly.
gzip -dc tests/fixtures/v1.jsonl.gz | head -n 160 >"$build/recording/start"
gzip -dc tests/fixtures/scenarios/requests-wait.jsonl.gz | grep -E '^\{"(format|process|sample|sockets|demand)"' |
    head -n 40 >"$build/recording/demand"
cp tests/fixtures/small.jsonl tests/fixtures/small-v2.jsonl "$build/recording"

# Usage: fuzz NAME RUNS
fuzz() {
    if "$build/fuzz-$1" -seed=1 -runs="$2" -timeout=10 -artifact_prefix="$build/" "$build/$1" \
        >"$build/$1.log" 2>&1; then
        echo "$1: $(grep '^Done' "$build/$1.log")"
    else
        tail -n 60 "$build/$1.log"
        exit 1
    fi
}
fuzz proc "$(($2 * 10))"
fuzz recording "$2"
# The readers of languages start from the seeds in their fixtures, if they have any.
for source in tests/fuzz/reader_*.c; do
    [ -e "$source" ] || continue
    name=$(basename "$source" .c)
    rm -rf "${build:?}/$name"
    mkdir "$build/$name"
    [ ! -d "tests/fixtures/$name" ] || cp "tests/fixtures/$name"/* "$build/$name"
    fuzz "$name" "$2"
done
