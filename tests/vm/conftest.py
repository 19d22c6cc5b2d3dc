import os
import shutil

import pytest
from guest import boot
from support import BUILD, ROOT


@pytest.fixture(scope="session", params=os.environ.get("KERNELS", "6.1").split())
def kernel(request):
    """Its version, such as "6.1"."""
    return request.param


@pytest.fixture(scope="session")
def run_cases(kernel):
    """Runs a script of this directory on the kernel, and returns the output of each case."""
    kernel_files = BUILD / "kernels" / kernel
    files = {"bin": BUILD / "vm", "bin/busybox": shutil.which("busybox"),
             "bin/threadtop": BUILD / "threadtop-static", "bin/workload": BUILD / "workload-static",
             "modules": kernel_files / "modules"}

    def run(place, script, *hardware):
        # Without RDRAND, the first read of /dev/urandom spends seconds on gathering entropy.
        machine = ["qemu-system-x86_64", "-cpu", "qemu64,+rdrand", "-m", "768", *hardware]
        # With a thread for each CPU, QEMU 7.2 can keep running a breakpoint that the kernel has put
        # in its code for a moment, as it does to enable a tracepoint. The guest then dies or hangs.
        return boot(place, machine, kernel_files / "vmlinuz", ROOT / "tests/vm" / script, files,
                    accel="tcg,thread=single")
    return run
