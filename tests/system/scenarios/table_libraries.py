"""Programs that block one named thread in each wait of a library."""

from scenario import Scenario, compiled
from support import PROGRAMS, need, output, parked


def cxx(library, *flags):
    return compiled("g++", f"library_{library}.cc", "-std=c++20", "-O2", "-pthread",
                    "-Wl,--no-as-needed", *flags)


def glib():
    need("pkg-config")
    return cxx("glib", *output("--cflags", "--libs", "glib-2.0", program="pkg-config").split())()


def loader():
    return cxx("loader", "-rdynamic")() + cxx("loader", "-DLIBRARY", "-shared", "-fPIC")()


def ruby():
    need("ruby")
    return ["ruby", PROGRAMS / "library_ruby.rb"]


LIBRARIES = {
    "abseil": cxx("abseil", "-labsl_synchronization"),
    "boost": cxx("boost", "-g", "-lboost_thread"),
    "channels": compiled("rustc", "library_channels.rs", "-O"),
    "glib": glib,
    "libstdcxx": cxx("cxx"),
    "libuv": cxx("libuv", "-luv"),
    "loader": loader,
    "ruby": ruby,
    "sqlite": cxx("sqlite", "-lsqlite3"),
    "tbb": cxx("tbb", "-ltbb"),
}

SCENARIOS = {f"library-{name}": Scenario("", 1, program, setup=lambda request, pid: parked(pid))
             for name, program in LIBRARIES.items()}
