"""Options, outputs, messages and exit statuses."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from support import THREADTOP, WORKLOAD, checked, output, run, takes_signals, wait_until
from tolerance import measured, within


def assert_one_line(result, status, *words):
    assert result.returncode == status
    assert result.stdout == ""
    assert result.stderr.startswith("threadtop: ") and result.stderr.count("\n") == 1
    assert all(word in result.stderr for word in words), result.stderr


@pytest.mark.parametrize("args, word", [
    ("-p abc", "abc"), ("-p 0", "-p"), ("-p -5", "-5"), ("-p 99999999999", "-p"), ("-p", "value"),
    ("-p 1 -d 0", "-d"), ("-p 1 -d nan", "nan"), ("-p 1 --duration 1e9", "--duration"),
    ("-p 1 --duration 1,000", "1,000"), ("-p 1 --rate 0", "--rate"), ("-p 1 -n 1.5", "-n"),
    ("-p 1 --max-overhead 101", "percentage"), ("-p 1 -w 3", "width"), ("-p 1 -o size", "size"),
    ("-p 1 --columns tid,size", "-O"), ("--frobnicate", "--frobnicate"), ("-z", "-z"),
    ("-p 1 name", "one target"), ("--", "no command"), ("xz -T4 file", "put --"),
    ("-p 1 -b --report", "exclude"), ("--report", "target"), ("-p 1 --quiet", "--record"),
    ("-p 1 --from 3", "--replay"), ("--replay x --from 3 --to 2", "before"),
    ("--replay x --to 1:99", "M:SS"), ("-p 1 --json --trace", "exclude"),
    ("--record - -- true", "mixed")])
def test_a_usage_error(args, word):
    assert_one_line(run(*args.split()), 2, word)


def test_a_missing_process():
    gone = subprocess.Popen(["true"])
    os.waitid(os.P_PID, gone.pid, os.WEXITED | os.WNOWAIT)
    assert_one_line(run("-p", gone.pid), 1, "zombie")
    gone.wait()
    assert_one_line(run("-p", gone.pid), 1, f"no process has the id {gone.pid}")
    assert_one_line(run("no-such-\x1b[2Jname"), 1, "no process is called no-such-?[2Jname")


def test_an_unwritable_output(workload, work):
    pid = workload("pool")
    assert_one_line(run("-p", pid, "--output", work / "no/file", "--duration", 50), 1, "no/file")
    assert_one_line(run("-p", pid, "--output", "/dev/full", "--duration", 0.1), 1, "No space")


def test_a_failed_watch_leaves_the_output_alone(work):
    (work / "old").write_text("precious")
    assert run("--output", work / "old", "--", "no-such-program").returncode == 127
    assert run("--output", work / "new", "--", "no-such-program").returncode == 127
    assert (work / "old").read_text() == "precious" and not (work / "new").exists()


def test_output_replaces_a_longer_file(workload, work):
    (work / "out").write_text("x" * 100000)
    assert output("-p", workload("pool"), "--json", "--output", work / "out", "-n", 1) == ""
    assert json.loads((work / "out").read_text())["schema"] == 1


@pytest.mark.parametrize("duration", ["0.3", "0,3", ".3", "0.3s", "300ms", " 0.3 s"])
def test_a_duration_as_people_type_it(workload, duration):
    data = json.loads(output("-p", f" {workload('pool')},", "--json", "--duration", duration))
    assert 0.3 <= data["seconds"] < 1


def test_by_name(spawn, work):
    name = f"tt{os.getpid()}-with-a-long-name"
    shutil.copy(WORKLOAD, work / name)
    first = spawn(work / name, "pool", ready=True)
    assert f" {first.pid} " in output(name, "--duration", 0.1).splitlines()[0]
    second = spawn(work / name, "pool", ready=True)
    result = run(name)
    assert result.returncode == 1
    assert all(word in result.stderr for word in (str(first.pid), str(second.pid), "-p"))


def test_batch_prints_each_refresh(workload):
    pid = workload("spin pool:30")
    text = output("-p", pid, "-b", "-n", 3, "-d", 0.2, "-H", "-w", 160)
    assert text.count("Parallelism") == 3 and text.count("pool-29 ") == 3
    assert "SYSCALL" in text
    lines = output("-p", pid, "-b", "--json", "-n", 3, "-d", 0.2).splitlines()
    assert len([checked(json.loads(line)) for line in lines]) == 3


def test_columns_and_order(workload):
    pid = workload("sleep:3 wait:100 spin")

    def rows(*args):
        text = output("-p", pid, "-b", "-n", 1, "--columns", "name,TID", *args)
        return [line.split() for line in text.split("TID\n")[1].split("\n\n")[0].splitlines()]
    assert rows()[0][0] == "spin-0"
    assert rows("-o", "-RUN%")[-1][0] == "spin-0"
    assert [row[0] for row in rows("-o", "name")][:3] == ["sleep-0", "sleep-1", "sleep-2"]
    ids = [int(row[1]) for row in rows("-o", "+tid")]
    assert ids == sorted(ids, reverse=True)
    assert [row[0] for row in rows("-i")] == ["spin-0"]
    assert {"tid", "state", "wchan"} <= {line.split()[0] for line in output("-O").splitlines()}


def test_the_refresh_is_independent_of_the_rate(workload):
    args = ["-p", workload("tick"), "-b", "--json", "-n", 1, "-d", 2, "--rate", 50,
            "--max-overhead", 100]
    measured(lambda: within("the rate", json.loads(output(*args))["sample_hz"], 30, 60))


def test_the_budget_lowers_the_rate_and_says_so(workload):
    text = output("-p", workload("tick:200"), "--duration", 2, "--max-overhead", 0.5)
    assert "(slowed)" in text and "--max-overhead" in text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_report_and_prints_it(workload, spawn, number):
    process = spawn(THREADTOP, "-p", workload("spin"), "--json", "--duration", 500,
                    preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    wait_until(lambda: takes_signals(process.pid))
    process.send_signal(number)
    assert json.loads(process.stdout.read())["seconds"] < 30
    assert process.wait() == 0


def test_a_command_keeps_its_streams_and_status():
    result = run("--", "sh", "-c", "cat; exit 7", input="hello")
    assert (result.returncode, result.stdout) == (7, "hello")
    assert "Parallelism" in result.stderr
    assert run("--", "sh", "-c", "kill -9 $$").returncode == 137
    assert_one_line(run("--", "no-such-program"), 127, "no-such-program")
    assert_one_line(run("--", "/dev/null"), 126, "Permission denied")


def test_a_command_starts_as_it_would_without_threadtop():
    probe = ["sh", "-c", "ulimit -n; ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status"]
    assert output("--", *probe) == output(*probe[1:], program="sh")


def test_a_command_outlasts_the_duration():
    result = run("--duration", 0.2, "--json", "--", "sh", "-c", "sleep 1; echo done; exit 3")
    assert (result.returncode, result.stdout) == (3, "done\n")
    assert json.loads(result.stderr)["seconds"] < 0.9


def test_a_signal_reaches_the_command(spawn):
    process = spawn(THREADTOP, "--", WORKLOAD, "spin", ready=True, stderr=subprocess.PIPE)
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert "Parallelism" in process.stderr.read()
