"""threadtop itself, inside each distribution's root directory."""

import json
import shutil
import subprocess

import pytest
from distro import BUILDING_DISTROS, DISTROS, built_on, inside, root_of, run_inside
from support import BUILD, FIXTURE, ROOT, TIMEOUT, has_sites, kinds, output, report_when

COPIED = "/opt/threadtop-static"
PROGRAMS = [(distro, COPIED) for distro in DISTROS] + [
    (distro, f"/opt/build/{name}") for distro in BUILDING_DISTROS
    for name in ("threadtop", "threadtop-static")]
each_program = pytest.mark.parametrize("distro, program", PROGRAMS)


@pytest.fixture(autouse=True)
def static_program(distro, tmp_path):
    """The one that was built outside. Another test may be running the last copy."""
    copy = shutil.copy(BUILD / "threadtop-static", root_of(distro) / "opt" / tmp_path.name)
    shutil.move(copy, f"{root_of(distro)}{COPIED}")


@pytest.fixture
def deadlock(spawn, distro):
    """The id of a deadlocked process, and the start of a command that runs beside it."""
    pid = spawn(*inside(distro, built_on(distro, None, "-g"), "deadlock"), ready=True).pid
    return pid, ["nsenter", "--target", pid, "--user", "--mount", "--root", "--wd",
                 "--preserve-credentials"]


@each_program
def test_it_names_a_deadlock_with_its_source_line(deadlock, program):
    pid, beside = deadlock
    data = report_when(pid, lambda data: kinds(data)[0] == "deadlock" and has_sites(data),
                       program=program, before=beside)
    sites = {(site["function"], site["file"]) for lock in data["locks"] for site in lock["sites"]}
    assert sites == {("transfer", "locks.c")}


@each_program
def test_it_replays_as_it_does_outside(distro, program):
    recording = "/usr/src/threadtop" / FIXTURE.relative_to(ROOT)
    assert (json.loads(run_inside(distro, program, "--replay", recording, "--json")) ==
            json.loads(output("--replay", FIXTURE, "--json")))


@each_program
def test_it_offers_processes_and_draws_the_screen(deadlock, terminal, program):
    pid, beside = deadlock
    screen = terminal([*beside, program])
    screen.until("Choose a process")
    screen.type(f"/{pid}")
    screen.until(lambda text: f"{pid} root" in text)
    screen.press("Enter", "Enter")
    screen.until("Deadlock")


@pytest.mark.parametrize("distro", BUILDING_DISTROS)
def test_the_unit_tests_pass(distro):
    result = subprocess.run(inside(distro, "/opt/build/unit-tests"), capture_output=True, text=True,
                            timeout=10 * TIMEOUT)
    assert result.returncode == 0, result.stderr
