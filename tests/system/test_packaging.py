"""The manual, the completions, and the ways to get threadtop onto a host."""

import re
import shutil

import pytest
from support import (BUILD, ENV, FIXTURE, ROOT, THREADTOP, has_sites, kinds, need, output,
                     report_when, run)

PACKAGING = ROOT / "src/packaging"
OPTION = r"(?<![\w-])--?[a-zA-Z][a-z-]*"
FILES = {"bin/threadtop", "share/man/man1/threadtop.1",
         "share/bash-completion/completions/threadtop", "share/zsh/site-functions/_threadtop"}


def make(*args):
    env = {key: value for key, value in ENV.items() if not key.startswith("MAKE")}
    return run("-s", "-C", ROOT, f"BUILD={BUILD}", *args, program="make", env=env)


def files_under(path):
    return {str(file.relative_to(path)) for file in path.rglob("*") if file.is_file()}


def complete(*words):
    script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _threadtop "$1"; '
              'echo "${COMPREPLY[@]}"')
    return output("-c", script, PACKAGING / "threadtop.bash", THREADTOP, *words,
                  program="bash").split()


def test_help_manual_and_completions_have_the_same_options():
    helped = set(re.findall(OPTION, " ".join(re.findall(r"^  (-.*?)  ", output("-h"), re.M))))
    manual = re.sub(r"\\(f[BIR])?", "", (ROOT / "doc/threadtop.1").read_text())
    tags = re.findall(r"^\.TP\n(.*)", manual.split(".SH OPTIONS")[1].split(".SH ")[0], re.M)
    zsh = re.findall(r"^    (.*?)\[", (PACKAGING / "threadtop.zsh").read_text(), re.M)
    assert len(helped) > 30
    assert set(re.findall(OPTION, " ".join(tags))) == helped
    assert set(complete("-")) == helped
    assert set(re.findall(OPTION, " ".join(zsh))) == helped


def test_bash_completes_values(workload):
    assert complete("--columns", "tid,wc") == ["tid,wchan"]
    pid = str(workload("pool"))
    assert pid in complete("-p", pid[:-1]) and "workload" in complete("workl")


def test_zsh_completes_options_and_columns(terminal, work):
    need("zsh")
    shutil.copy(PACKAGING / "threadtop.zsh", work / "_threadtop")
    (work / ".zshrc").write_text(f"fpath=({work} $fpath); path=({BUILD} $path); PS1='ready> '\n"
                                 "autoload -U compinit; compinit -u -D\n")
    screen = terminal(["zsh", "-d"], ZDOTDIR=work)
    screen.until("ready>")
    screen.type("threadtop --chi\t-o wch\t-- mkfif\t")
    screen.until("threadtop --children -o wchan -- mkfifo")


def test_the_manual_is_well_formed():
    need("man")
    result = run("--warnings", "-l", ROOT / "doc/threadtop.1", program="man")
    assert result.stderr == "" and "--max-overhead" in result.stdout


def test_the_docs_have_every_finding_and_key():
    source = (ROOT / "include/threadtop/analysis/finding_kinds.def").read_text()
    findings = (ROOT / "doc/findings.md").read_text()
    assert not [kind for kind in re.findall(r'FINDING_KIND\(\w+, "(\w+)"', source)
                if f"`{kind}`" not in findings]
    keys = set(re.findall(r'"(\w+)":', output("--replay", FIXTURE, "--json")))
    described = (ROOT / "doc/json.md").read_text()
    assert not [key for key in keys if f"`{key}`" not in described]


def test_install_and_uninstall(work):
    where = [f"DESTDIR={work}/a stage", "PREFIX=/opt/tools"]
    assert make("install", *where).returncode == 0
    prefix = work / "a stage/opt/tools"
    assert files_under(prefix) == FILES
    assert "Deadlock" in output("--replay", FIXTURE, program=prefix / "bin/threadtop", cwd="/")
    assert make("uninstall", *where).returncode == 0 and not files_under(work)


def test_the_debian_package(work):
    need("dpkg-deb", "dpkg-shlibdeps")
    result = make("deb")
    assert result.returncode == 0, result.stderr
    package = max(BUILD.glob("threadtop_*.deb"), key=lambda path: path.stat().st_mtime)
    assert re.search(r"libdw.*libproc2", output("-f", package, "Depends", program="dpkg-deb"))
    output("-x", package, work, program="dpkg-deb")
    assert files_under(work / "usr") >= {
        name.replace(".1", ".1.gz").replace("site-functions", "vendor-completions")
        for name in FILES}
    assert "Deadlock" in output("--replay", FIXTURE, program=work / "usr/bin/threadtop", cwd="/")


def test_the_static_program(workload, terminal):
    result = make("static")
    if "cannot find -l" in result.stderr:
        pytest.skip("static libraries are not installed")
    assert (result.returncode, result.stderr) == (0, "")
    static = BUILD / "threadtop-static"
    assert "INTERP" not in output("-l", static, program="readelf")
    pid = workload("deadlock")
    data = report_when(pid, lambda data: kinds(data)[0] == "deadlock" and has_sites(data),
                       program=static)
    assert data["locks"][0]["sites"][0]["file"] == "locks.c"
    screen = terminal([static])
    screen.until("Choose a process")
    screen.type(f"/{pid}\n")
    screen.until(lambda text: re.search(rf"{pid} \w+ .* workload", text))


@pytest.fixture
def deps(work):
    """Runs deps.sh where no package is installed, and the package manager only prints its call."""
    def start(manager, *groups):
        (work / "env").symlink_to(shutil.which("env"))
        (work / "grep").symlink_to(shutil.which("grep"))
        for name, script in {manager: 'echo "called $*"', "id": "echo 0", "rpm": "exit 1"}.items():
            (work / name).write_text(f"#!/bin/sh\n{script}\n")
            (work / name).chmod(0o755)
        return run(PACKAGING / "deps.sh", "build", *groups, program="/bin/sh", env={"PATH": work})
    return start


@pytest.mark.parametrize("manager, goal, package", [
    ("dnf", "all", "procps-ng-devel"), ("dnf", "test", "glibc-static"), ("dnf", "rpm", "rpm-build"),
    ("apt-get", "all", "libproc2-dev"), ("apt-get", "dist", "lld")])
def test_deps_installs_what_a_goal_needs(deps, manager, goal, package):
    result = deps(manager, goal)
    assert result.returncode == 0, result.stderr
    assert package in " ".join(re.findall(r"^called install (.*)", result.stdout, re.M)).split()


@pytest.mark.parametrize("manager, goal", [
    *(("dnf", goal) for goal in ["static", "deb", "dist", "cross", "test-vm", "test-dist"]),
    ("apt-get", "rpm")])
def test_deps_refuses_another_distributions_goal_before_it_installs(deps, manager, goal):
    result = deps(manager, goal)
    assert result.returncode == 1
    assert f"make {goal}" in result.stderr
    assert result.stdout == ""
