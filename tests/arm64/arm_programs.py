"""Cross-compiles the targets, which the guest has in /built."""

import concurrent.futures
import os
import subprocess

from arm_guest import ARM64
from support import BUILD, CPUS, PROGRAMS, sources_of

PLACE = ARM64 / "built"
SYSROOT = ARM64 / "sysroot"
CLANG = ["clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-gdwarf-aranges"]
GCC = ["env", f"LD_LIBRARY_PATH={ARM64}/gcc/usr/lib/x86_64-linux-gnu",
       ARM64 / "gcc/usr/bin/aarch64-linux-gnu-gcc-12",
       f"-B{SYSROOT}/usr/lib/gcc/aarch64-linux-gnu/12"]
TRIXIE_LIBRARIES = "/trixie/lib/aarch64-linux-gnu"
TRIXIE_LOADER = f"{TRIXIE_LIBRARIES}/ld-linux-aarch64.so.1"
ON_TRIXIE = f"-Wl,--dynamic-linker={TRIXIE_LOADER},-rpath={TRIXIE_LIBRARIES}"
SIGNED = "-mbranch-protection=standard"

LEAF_BUILDS = {
    "clang": [*CLANG, "-O2"],
    "clang-O0-static": [*CLANG, "-O0", "-static"],
    "clang-signed": [*CLANG, "-O2", "-fomit-frame-pointer", SIGNED, ON_TRIXIE],
    "gcc": [*GCC, "-O2"],
    "gcc-static": [*GCC, "-O2", "-static"],
    "gcc-signed": [*GCC, "-O2", SIGNED, ON_TRIXIE],
}
GO_BUILDS = {"go_parked": ("go_parked.go", []),
             "go_parked-stripped": ("go_parked.go", ["-ldflags=-s -w"]),
             "go_load": ("go_load.go", [])}


def build_c(name, source, compiler):
    subprocess.run([*compiler, f"--sysroot={SYSROOT}", "-D_GNU_SOURCE", "-g", "-pthread",
                    "-o", PLACE / name, *sources_of(source)], check=True)


def build_go(name, source, flags):
    env = {**os.environ, "GOARCH": "arm64", "CGO_ENABLED": "0", "GOPROXY": "off",
           "GOCACHE": str(BUILD / "go-cache"), "HOME": str(ARM64)}
    subprocess.run(["go", "build", *flags, "-o", PLACE / name, PROGRAMS / source], env=env,
                   check=True)


def build_all():
    PLACE.mkdir(exist_ok=True)
    with concurrent.futures.ThreadPoolExecutor(CPUS) as pool:
        jobs = [pool.submit(subprocess.run, ["javac", "--release", "11", "-d", PLACE,
                                             PROGRAMS / "Parked.java", PROGRAMS / "Trouble.java"],
                            check=True),
                pool.submit(build_c, "workload", None, LEAF_BUILDS["gcc-signed"]),
                pool.submit(build_c, "busy_loops", "busy_loops.c", LEAF_BUILDS["gcc-signed"]),
                pool.submit(build_c, "clock_loop", "clock_loop.c", LEAF_BUILDS["gcc-signed"]),
                *(pool.submit(build_c, name, "leaf_waits.c", compiler)
                  for name, compiler in LEAF_BUILDS.items()),
                *(pool.submit(build_go, name, *how) for name, how in GO_BUILDS.items())]
    for job in jobs:
        job.result()
    return PLACE
