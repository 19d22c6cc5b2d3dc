#!/bin/sh
# Usage: install.sh DIRECTORY. Installs the versions of Java, Python and Go that are missing there,
# from conda-forge, each in a folder of its own.
set -eu
mkdir -p "$1"
directory=$(cd "$1" && pwd)

if ! command -v micromamba >/dev/null; then
    echo "make test-runtimes takes micromamba; install it, and run this again" >&2
    exit 1
fi

# Usage: install PACKAGE FOLDER_PREFIX VERSION...
install() {
    package=$1
    prefix=$2
    shift 2
    for version in "$@"; do
        folder=$directory/$prefix-$version
        [ ! -e "$folder/installed" ] || continue
        echo "Installing $package $version"
        rm -rf "$folder"
        micromamba create --quiet --yes --override-channels --channel conda-forge \
            --prefix "$folder" "$package=$version" >/dev/null
        touch "$folder/installed"
    done
}

install openjdk openjdk 11 17 21 25
install python python 3.8 3.9 3.10 3.11 3.12 3.13 3.14
install go-nocgo go 1.20 1.21 1.22 1.23 1.24 1.25 1.26
