"""`-w`: work side by side, timing alone, and workers that are killed."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
import yaml
from conftest import wait_until
from kernels import DOUBLE, doubling, outcome
from places import await_step, descendants, name_of, start, suite_lines, write_suite


def write_kernels(pinyon, **kernels):
    entries = [{"id": name, "type": "cpp", **entry} for name, entry in kernels.items()]
    pinyon.write("kernels.yaml", yaml.safe_dump({"kernels": entries}))
    return ("-k", "kernels.yaml")


def meet(own, other):
    """Ends only once the other has started."""
    return f"touch {own}; until [ -e {other} ]; do sleep 0.05; done"


@pytest.mark.parametrize("mode", ["analyze", "compare"])
def test_builds_and_tests_run_side_by_side(pinyon, mode):
    config = write_kernels(
        pinyon,
        a={"compile_command": meet("a.built", "b.built"), "testcase_command": meet("a.tested", "b.tested")},
        b={"compile_command": meet("b.built", "a.built"), "testcase_command": meet("b.tested", "a.tested")},
    )
    report = pinyon.json("-w", 2, mode, *config, "--no-perf", "--timeout", 60)
    assert [(kernel["id"], outcome(kernel)) for kernel in report["judgement"]] == [
        ("a", "correct"),
        ("b", "correct"),
    ]


def meeting_kernels(folder):
    """Two bodies, each of which returns only once the other has been called."""
    folder.mkdir()
    body = 'creat("{0}/{1}", 0600); while (access("{0}/{2}", F_OK) != 0) usleep(1000);'
    before = "#include <fcntl.h>\n#include <unistd.h>\nstatic bool met;"
    return {
        own: (before, f"if (!met) {{ {body.format(folder, own, other)} met = true; }}" + DOUBLE)
        for own, other in ("ab", "ba")
    }


def test_candidates_and_problems_are_checked_side_by_side(pinyon):
    flags = ("-w", 2, "--timeout", 60, "--memory-limit", 200, "--sandbox-allow", pinyon.folder)
    judged = doubling().judge(
        pinyon, "--no-perf", *flags, reference=DOUBLE, **meeting_kernels(pinyon.folder / "one")
    )
    assert [outcome(kernel) for kernel in judged.values()] == ["correct"] * 3
    summary = pinyon.json(*write_suite(pinyon, **meeting_kernels(pinyon.folder / "many")), *flags)
    assert [(line["problem"], line["verdict"]) for line in suite_lines(summary)] == [
        ("a", "correct"),
        ("b", "correct"),
    ]


def test_a_plain_command_sees_its_kernels_variables(pinyon):
    pinyon.write("a b.cpp", "")
    test = "test -f $PINYON_KERNEL -a x${SIZE}y$SIZES = x8y$SIZES"
    config = write_kernels(
        pinyon, a={"source_files": ["a b.cpp"], "env": {"SIZE": 8}, "testcase_command": test}
    )
    assert outcome(pinyon.json("analyze", *config, "--no-perf")["judgement"][0]) == "correct"


def test_keys_without_effect_get_a_warning(pinyon):
    config = write_kernels(pinyon, a={"testcase_command": "true", "bench_target": {"callable": "f"}})
    (warning,) = pinyon.json("analyze", *config, "--no-perf")["warnings"]
    assert "kernels.yaml:" in warning and "'bench_target' has no effect" in warning


def test_a_second_build_leaves_the_first_ones_library_in_place(pinyon):
    files = doubling().write(pinyon, reference=DOUBLE)

    def build():
        pinyon.run("analyze", *files, "--no-perf", env={"PINYON_CACHE_DIR": "cache"}, code=1)
        (library,) = pinyon.folder.glob("cache/builds/*/*.so")
        (library.parent / "manifest").unlink()  # as for a build that starts before the first has ended
        return library.stat().st_ino

    assert build() == build()


def test_kernels_that_build_one_file_take_turns(pinyon):
    pinyon.write("build", 'echo "exit $1" > "$3"; sleep 0.3')
    config = write_kernels(
        pinyon,
        good={"compile_command": "sh build 0 -o program", "testcase_command": "sh program good"},
        bad={"compile_command": "sh build 1 -o program", "testcase_command": "sh program bad"},
    )
    report = pinyon.json("-w", 2, "analyze", *config, "--no-perf", code=1)
    assert [outcome(kernel) for kernel in report["judgement"]] == ["correct", "wrong: testcase"]


def test_another_pinyons_build_stands_still_during_a_timing(pinyon):
    endless = write_kernels(
        pinyon,
        a={"compile_command": "while :; do echo >> ticks; sleep 0.01; done", "testcase_command": "true"},
    )
    builder = start(pinyon.folder, "analyze", *endless)
    ticks = pinyon.folder / "ticks"
    try:
        wait_until(ticks.exists)
        pinyon.write("kernel.cpp", "")
        pinyon.run("analyze", "kernel.cpp", "-t", "sleep 0.05; wc -c < ticks >> seen", "--profiler", "none")
        _checked, *timed = (pinyon.folder / "seen").read_text().split()
        assert len(timed) > 4 and len(set(timed)) == 1
        wait_until(lambda: ticks.stat().st_size > int(timed[0]))
    finally:
        builder.terminate()
        builder.communicate()


def test_the_guard_sleeps_while_its_program_runs(pinyon):
    pinyon.write("kernel.cpp", "")
    states = "for i in $(seq 40); do cut -d' ' -f2,3 /proc/$PPID/stat; sleep 0.01; done > states"
    pinyon.run("analyze", "kernel.cpp", "-t", states, "--no-perf", "--no-sandbox")
    assert (pinyon.folder / "states").read_text().count("(guard) S") > 20


def test_a_killed_worker_is_started_again(pinyon):
    gate = pinyon.write("gate/closed", "")
    waits = ("#include <unistd.h>", f'while (access("{gate}", F_OK) == 0) usleep(1000);' + DOUBLE)
    files = doubling().write(pinyon, reference=DOUBLE, waits=waits)
    process = start(
        pinyon.folder, "compare", *files, "--no-perf", "--timeout", 120, "--sandbox-allow", gate.parent
    )
    await_step(process, "checking waits")

    def hosts():
        return [pid for pid in descendants(process.pid) if name_of(pid) == "pinyon-host"]

    wait_until(lambda: len(hosts()) == 2)
    for pid in hosts():
        os.kill(pid, signal.SIGKILL)
    gate.unlink()
    assert [outcome(kernel) for kernel in json.loads(process.communicate()[0])["judgement"]] == [
        "correct"
    ] * 2


def test_one_that_is_killed_twice_is_lost_and_not_wrong(pinyon):
    judged = doubling().judge(
        pinyon, "--no-perf", reference=DOUBLE, dies=("#include <signal.h>", "raise(SIGKILL);"), fine=DOUBLE
    )
    assert [outcome(kernel) for kernel in judged.values()] == ["correct", "inconclusive: lost", "correct"]
    config = write_kernels(
        pinyon,
        once={"testcase_command": "[ -e tried ] || { touch tried; kill -9 $$; }"},
        always={"testcase_command": "true; kill -9 $$"},
    )
    report = pinyon.json("analyze", *config, "--no-perf", code=1)
    assert [outcome(kernel) for kernel in report["judgement"]] == ["correct", "inconclusive: lost"]


def test_a_full_disk_leaves_no_half_written_report(pinyon):
    if subprocess.run(["unshare", "-Urm", "true"]).returncode != 0:
        pytest.skip("this kernel lacks user namespaces")
    (pinyon.folder / "results").mkdir()
    pinyon.write("kernel.cpp", "")
    script = (
        'mount -t tmpfs -o size=16k none results; "$@"; status=$?; find results -type f >left; exit $status'
    )
    pinyon.before = ["unshare", "-Urm", "sh", "-c", script, "sh"]
    said = pinyon.run("analyze", "kernel.cpp", "-t", "head -c 50000 /dev/zero", "--no-perf", code=1).stderr
    assert "analyze_report.json: cannot write it: No space left on device" in said
    left = {Path(line).name for line in (pinyon.folder / "left").read_text().splitlines()}
    assert left == {"config.yaml", "0_kernel_cpp.test.log"}


def test_a_suite_is_judged_again_when_a_header_changes(pinyon):
    words = write_suite(pinyon, one="FOR(i, n) y[i] = FACTOR * x[i];")
    source = pinyon.folder / "candidates/one.cpp"
    source.write_text('#include "factor.h"\n' + source.read_text())

    def outcome_of_suite():
        summary = pinyon.json(*words, code=None)
        return summary["resumed"], json.loads(Path(summary["results"]).read_text())["verdict"]

    pinyon.write("candidates/factor.h", "#define FACTOR 2\n")
    assert [outcome_of_suite(), outcome_of_suite()] == [(0, "correct"), (1, "correct")]
    pinyon.write("candidates/factor.h", "#define FACTOR 30\n")
    assert outcome_of_suite() == (0, "wrong")
