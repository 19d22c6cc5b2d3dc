#!/bin/sh
# For the arm64 guest; tests/vm/init.sh runs it. Prints the first refresh that has a deadlock, and
# the sites of both its locks.
start ann deadlock
echo "@@ deadlock"
# shellcheck disable=SC2154 # start sets it
threadtop -p "$pid" -b --json -n 120 --max-overhead 50 |
    grep -m 1 '"kind":"deadlock".*"sites":\[{.*"sites":\[{'
stop
