"""The root directories that install.sh makes, and how programs are built and run in them."""

import fcntl
import os
import pathlib

from support import BUILD, ROOT, output, sources_of

DISTROS = os.environ.get("DISTROS", "").split()
BUILDING_DISTROS = os.environ.get("BUILDING_DISTROS", "").split()


def root_of(distro):
    return BUILD / "distros" / distro


def inside(distro, *command):
    return ["sh", ROOT / "tests/distros/enter.sh", root_of(distro), *command]


def run_inside(distro, *command):
    program, *args = inside(distro, *command)
    return output(*args, program=program)


def is_sysroot(distro):
    """Whether it holds only libraries, for x86-64, and has its compilers beside it."""
    return distro.startswith("glibc-")


def built_on(distro, source, *flags):
    """Compiles one of tests/programs, or with None the workload. Returns its path in the root."""
    sources = sources_of(source)
    compiler = "g++" if sources[0].suffix == ".cc" else "gcc"
    name = pathlib.Path("opt", "programs" + "".join(flags), pathlib.Path(source or "workload").stem)
    target = root_of(distro) / name
    flags = ["-O2", "-D_GNU_SOURCE", "-pthread", *flags]
    target.parent.mkdir(exist_ok=True)
    with open(f"{target}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        changed = max(path.stat().st_mtime for path in sources[0].parent.iterdir())
        if target.exists() and target.stat().st_mtime > changed:
            return f"/{name}"
        if is_sysroot(distro):
            output(*flags, "-o", target, *sources,
                   program=f"{root_of(distro)}.tools/bin/x86_64-conda-linux-gnu-{compiler}")
        else:
            run_inside(distro, f"/usr/bin/{compiler}", *flags, "-o", f"/{name}",
                       *("/usr/src/threadtop" / path.relative_to(ROOT) for path in sources))
    return f"/{name}"
