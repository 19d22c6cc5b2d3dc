"""Stacks through code that the kernel provides: signal frames and the vDSO."""

import json

import pytest
from metering import folded
from support import built, need_libc, need_perf, output


@pytest.fixture
def running_stacks(spawn):
    """Starts in_handler.c, and watches it until a stack has the given frame."""
    def watch(compiler, mode, frame):
        need_libc(*compiler.split())
        name, *flags = compiler.split()
        pid = spawn(built(name, "in_handler.c", "-O2", "-pthread", *flags), mode, ready=True).pid
        need_perf(json.loads(output("-p", pid, "--json", "--duration", 0.2)))
        return [stack for stack in folded(pid, lambda text: frame in text) if frame in stack]
    return watch


@pytest.mark.parametrize("compiler, mode", [
    ("gcc", "plain"), ("gcc", "altstack"), ("gcc -m32", "plain"), ("gcc -m32", "siginfo"),
    ("musl-gcc", "plain"), ("musl-gcc -static", "siginfo")])
def test_a_signal_frame_lies_between_the_handler_and_what_it_interrupted(running_stacks, compiler,
                                                                         mode):
    stack, = running_stacks(compiler, mode, "on_signal")
    assert list(stack[-3:]) == ["interrupted", "[signal]", "on_signal"]
    assert "main" in stack or mode == "altstack"


def test_a_signal_frame_is_named_without_symbols(running_stacks):
    stack, *_ = running_stacks("musl-gcc -static -s", "plain", "[signal]")
    assert stack[-2] == "[signal]"


def test_a_thread_that_never_blocks_is_unwound_out_of_the_vdso(spawn):
    pid = spawn(built("gcc", "in_handler.c", "-O2", "-pthread"), "clock", ready=True).pid
    need_perf(json.loads(output("-p", pid, "--json", "--duration", 0.2)))

    def is_in_vdso(stack):
        return len(stack) > stack.index("read_clock") + 2

    stacks = folded(pid, lambda text: any(is_in_vdso(line.split(";")) for line in text.splitlines()
                                          if ";read_clock;" in line))
    assert not any("[vdso]" in stack for stack in stacks)
