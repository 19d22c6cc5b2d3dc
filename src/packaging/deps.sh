#!/bin/sh
# Usage: deps.sh GROUP... Installs the packages of those groups that are missing. A group is
# "build", "runtimes" (what the tests of other languages use) or one of the Makefile's goals. A goal
# that only the other package manager has a list for is refused.
set -eu

apt_packages() {
    case $1 in
    build) echo gcc libc6-dev pkg-config libncurses-dev libproc2-dev libjansson-dev zlib1g-dev \
        libdw-dev libiberty-dev libmnl-dev libtraceevent-dev ;;
    test | test-runtimes | sanitize | tsan) echo libcmocka-dev python3-pytest python3-pytest-xdist tmux ncurses-term \
        xz-utils time util-linux procps elfutils g++ man-db locales openssh-server openssh-client \
        libfuse3-dev fuse3 dwz linux-libc-dev-arm64-cross ;;
    scenarios) apt_packages test && apt_packages runtimes &&
        echo ruby libabsl-dev libboost-thread-dev libglib2.0-dev libsqlite3-dev libtbb-dev libuv1-dev ;;
    runtimes) echo default-jdk-headless rustc golang-go musl-tools nodejs gdb strace zsh &&
        if [ "$(uname -m)" = x86_64 ]; then echo gcc-multilib; fi ;;
    lint) echo clang clang-format clang-tidy flake8 shellcheck libcmocka-dev libfuse3-dev ;;
    fuzz) echo clang libclang-rt-dev ;;
    static) echo liblzma-dev libbz2-dev libzstd-dev ;;
    deb) echo dpkg-dev ;;
    static-arm64) echo clang lld debian-archive-keyring ;;
    archive) echo git ;;
    dist) for part in static static-arm64 deb archive; do apt_packages $part; done ;;
    test-dist) echo qemu-system-arm cpio python3-pytest lintian rpm util-linux && apt_packages dist ;;
    test-readers) echo chromium perl python3-pytest debian-archive-keyring ;;
    test-vm) echo qemu-system-x86 busybox-static cpio kmod xz-utils e2fsprogs libfuse3-dev \
        debian-archive-keyring python3-pytest && apt_packages static ;;
    test-arm64) echo qemu-system-arm cpio python3-pytest golang-go default-jdk-headless &&
        apt_packages static-arm64 ;;
    test-distros) echo python3-pytest python3-pytest-xdist util-linux mount tmux debian-archive-keyring &&
        apt_packages static ;;
    cross) echo clang libc6-dev-arm64-cross ;;
    picture) echo python3-pil python3-pyte fonts-dejavu-core ;;
    bench) echo procps htop sysstat time python3 default-jdk-headless golang-go ;;
    esac
}

dnf_packages() {
    case $1 in
    build) echo gcc pkgconf-pkg-config ncurses-devel procps-ng-devel jansson-devel zlib-devel \
        elfutils-devel binutils-devel libmnl-devel libtraceevent-devel ;;
    test | test-runtimes | sanitize | tsan) echo libcmocka-devel python3-pytest python3-pytest-xdist tmux \
        ncurses-term xz time util-linux procps-ng elfutils gcc-c++ man-db libasan libubsan libtsan \
        openssh-server openssh-clients fuse3-devel fuse3 dwz glibc-static libstdc++-static \
        glibc-locale-source ;;
    scenarios) dnf_packages test && dnf_packages runtimes &&
        echo ruby abseil-cpp-devel boost-devel glib2-devel sqlite-devel tbb-devel libuv-devel ;;
    runtimes) echo java-devel rust golang musl-gcc nodejs gdb strace zsh ;;
    lint) echo clang clang-tools-extra python3-flake8 ShellCheck libcmocka-devel fuse3-devel ;;
    fuzz) echo clang compiler-rt ;;
    archive) echo git ;;
    rpm) echo git rpm-build ;;
    picture) echo python3-pillow python3-pyte dejavu-sans-mono-fonts ;;
    bench) echo procps-ng htop sysstat time python3 java-devel golang ;;
    esac
}

# Usage: refusal GOAL. Why the goal cannot be made with this machine's package manager.
refusal() {
    case $manager/$1 in
    dnf/static) echo "Fedora has no static libdw, libproc2, libtraceevent or Jansson." \
        "Build the file on Debian; it runs here too." ;;
    dnf/*) echo "It uses Debian's packages and tools." ;;
    apt/*) echo "The package would need this machine's libraries. Make it where it will be installed." ;;
    esac
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

installed() {
    if [ "$manager" = apt ]; then
        dpkg-query -W -f '${Status}\n' "$1" 2>/dev/null | grep -q 'ok installed'
    else
        rpm -q --whatprovides "$1" >/dev/null 2>&1
    fi
}

if command -v apt-get >/dev/null; then
    manager=apt
elif command -v dnf >/dev/null; then
    manager=dnf
else
    echo "Neither apt nor dnf is here. Install the equivalents of: $(apt_packages build)" >&2
    exit 1
fi

for group in "$@"; do
    if [ -z "$("${manager}_packages" "$group")" ] &&
        [ -n "$(apt_packages "$group")$(dnf_packages "$group")" ]; then
        echo "\`make $group\` does not work on a system with $manager. $(refusal "$group")" >&2
        exit 1
    fi
done

updated=''
for group in "$@"; do
    missing=''
    for package in $("${manager}_packages" "$group"); do
        installed "$package" || missing="$missing $package"
    done
    [ -n "$missing" ] || continue
    echo "Installing$missing"
    # shellcheck disable=SC2086 # the packages are words
    if [ "$manager" = dnf ]; then
        as_root dnf install -y $missing
    else
        # One broken third-party source should not stop the install.
        [ -n "$updated" ] || as_root apt-get update -qq || true
        updated=yes
        as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends $missing
    fi
done
