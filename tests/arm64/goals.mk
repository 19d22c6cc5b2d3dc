# make static-arm64  cross-builds build/arm64/threadtop-static
# make test-arm64    that program on Debian's arm64 kernel, under QEMU

ARM64 = $(BUILD)/arm64
ARM64_ROOT = $(abspath $(ARM64))/sysroot
# Debian's cross gcc cannot be installed together with gcc-multilib.
ARM64_CC = clang --target=aarch64-linux-gnu --sysroot=$(ARM64_ROOT)
ARM64_MAKE = $(MAKE) BUILD=$(ARM64) CC='$(ARM64_CC)' LDFLAGS=-fuse-ld=lld
ARM64_LIBRARIES = libc6-dev libgcc-12-dev libncurses-dev libproc2-dev libjansson-dev zlib1g-dev libdw-dev \
                  libiberty-dev libmnl-dev libtraceevent-dev liblzma-dev libbz2-dev libzstd-dev

.PHONY: static-arm64 guest-arm64 test-arm64

$(ARM64)/sysroot/unpacked: | $(AFTER_DEPS)
	sh src/packaging/unpack.sh bookworm arm64 $(@D) $(ARM64_LIBRARIES)
	touch $@

static-arm64: $(ARM64)/sysroot/unpacked
	+$(ARM64_MAKE) static

# Each folder is the suite, the architecture and the packages that are unpacked into it.
ARM64_kernel = bookworm arm64 linux-image-cloud-arm64 busybox-static
ARM64_bookworm = bookworm arm64 libc6 libgcc-s1 libstdc++6 zlib1g libexpat1 libffi8 python3.11-minimal \
                 libpython3.11-minimal libpython3.11-stdlib openjdk-17-jre-headless
# Its glibc waits in leaf functions and signs return addresses, and its eu-stack can read those.
ARM64_trixie = trixie arm64 libc6 libgcc-s1 libstdc++6 zlib1g libzstd1 liblzma5 libbz2-1.0 elfutils \
               libdw1t64 libelf1t64
# GCC lays out a frame differently from clang.
ARM64_gcc = bookworm amd64 cpp-12-aarch64-linux-gnu gcc-12-aarch64-linux-gnu binutils-aarch64-linux-gnu

$(ARM64)/%/unpacked: | $(AFTER_DEPS)
	sh src/packaging/unpack.sh --alone $(wordlist 1,2,$(ARM64_$*)) $(@D) $(wordlist 3,99,$(ARM64_$*))
	rm -rf $(@D)/usr/share/doc $(@D)/usr/lib/*/gconv $(@D)/lib/modules
	touch $@

# What tests/arm64/arm_guest.py boots.
guest-arm64: static-arm64 $(ARM64)/kernel/unpacked
	+$(ARM64_MAKE) CC='$(ARM64_CC) -fuse-ld=lld' $(ARM64)/workload-static

test-arm64: guest-arm64 $(BUILD)/threadtop $(patsubst %,$(ARM64)/%/unpacked,bookworm trixie gcc)
	$(PYTEST) tests/arm64 $(PYTEST_ARGS)
