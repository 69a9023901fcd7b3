"""Magpie's analyze and compare: kernel configs, commands, workspaces, reports and exit codes."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
import yaml
from conftest import wait_until
from kernels import DOUBLE, doubling, outcome, warnings


def config(pinyon, *kernels, **more):
    entries = [{"id": f"k{i}", "type": "hip", **kernel} for i, kernel in enumerate(kernels)]
    return pinyon.write("kernels.yaml", yaml.safe_dump({"kernels": entries, **more}))


def states(state):
    return [state[f"{stage}_state"] for stage in ("compiling", "correctness", "performance")]


def test_analyze_writes_magpies_workspace_and_lines(pinyon):
    pinyon.write("src/my kernel.cu", "")
    words = (
        "analyze",
        "src/my kernel.cu",
        "--compile-cmd",
        "touch 'built it'",
        "-t",
        "test -f 'built it'",
        "--no-perf",
    )
    lines = pinyon.run(*words, "-o", "out").stdout.splitlines()
    assert lines[:4] == ["Kernel: my kernel", "Type: CUDA", "Compiling: SUCCESS", "Correctness: SUCCESS"]
    assert "Score: 1.00" in lines
    workspace = Path(lines[-1].removeprefix("Workspace: "))
    assert workspace.match("out/analyze_my_kernel_????????_??????")
    assert {path.name for path in workspace.iterdir()} == {
        "analyze_report.json",
        "config.yaml",
        "logs",
        "performance",
    }
    (kernel,) = yaml.safe_load((workspace / "config.yaml").read_text())["kernels"]
    assert (kernel["testcase_command"], kernel["working_dir"]) == (
        ["test", "-f", "built it"],
        str(pinyon.folder / "src"),
    )


def test_failures_are_never_success(pinyon):
    file = config(
        pinyon,
        {"compile_command": "sh -c 'echo no such header >&2; exit 3'", "testcase_command": "true"},
        {"testcase_command": "echo 1 failed | tr a-z A-Z; false"},
        {},
        {"testcase_command": "sleep 60"},
        {"testcase_command": "./missing"},
    )
    report = pinyon.json("analyze", "-k", file, "--timeout", 2, code=1)
    results = report["results"]
    assert [states(state) for state in results] == [["FAILED", "SKIPPED", "SKIPPED"]] + [
        ["SKIPPED", "FAILED", "SKIPPED"]
    ] * 4
    assert [state["score"] for state in results] == [0] * 5
    for state, text in zip(
        results,
        ["no such header", "1 FAILED", "nothing to check", "timed out", "not be started"],
        strict=True,
    ):
        assert text in state["errors"][0]
    assert "no such header" in (Path(report["workspace"]) / "logs/0_k0.build.log").read_text()
    compared = pinyon.json("compare", "-k", file, "--timeout", 0.5, code=1)["results"]
    assert (compared["winner"], compared["rankings"]) == (None, [])
    assert "no kernel is correct" in compared["summary"]


def test_a_test_that_cannot_start_does_not_make_its_kernel_wrong(pinyon):
    pinyon.write("not_executable", "true")
    verdicts = {
        "true && ./missing": "error",
        "true && ./not_executable": "error",
        "python3 -c 'import no_such_package'": "error",
        "python3 -m no_such_package": "error",
        "python3 missing.py": "error",
        "echo 127 values differ >&2; exit 127": "wrong",
        "echo expected value not found >&2; exit 1": "wrong",
        "python3 -c 'assert 1 == 2'": "wrong",
    }
    file = config(pinyon, *({"testcase_command": command} for command in verdicts))
    judged = pinyon.json("analyze", "-k", file, code=1)["judgement"]
    assert dict(zip(verdicts, (each["verdict"] for each in judged), strict=True)) == verdicts


def test_command_forms_and_variables(pinyon):
    pinyon.write("bin/mine", '#!/bin/sh\nprintf \'%s|\' "$@" "$WHO" >> said').chmod(0o755)
    pinyon.write(
        "kernels.yaml",
        """kernel:
  type: PyTorch
  working_dir: ${FOLDER}
  env: {PATH: $FOLDER/bin, WHO: 7}
  compile_command: "false"
  testcase_command: [[mine, 1, a b, $UNSET], [mine, "~"]]
kernels:
  - env: {PATH: $FOLDER/bin}
    testcase_command: |
      mine "x  y" \\
        z
""",
    )
    report = pinyon.json("analyze", "-k", "kernels.yaml", "--no-perf", env={"FOLDER": str(pinyon.folder)})
    assert (pinyon.folder / "said").read_text() == "1|a b|$UNSET|7|~|7|x  y|z||"
    assert [state["extra"]["kernel_type"] for state in report["results"]] == ["PYTORCH", "HIP"]


def test_the_fastest_passing_command_wins(pinyon):
    file = config(
        pinyon,
        {"testcase_command": "sleep 0.06"},
        {"testcase_command": "false"},
        {"testcase_command": "true"},
    )
    report = pinyon.json("compare", "-k", file)
    results, fast = report["results"], report["judgement"][2]
    assert (results["winner"], fast["speedup"]["call"]) == (2, "faster")
    assert "whole-process" in fast["timer"]
    assert results["comparison_metrics"]["correctness"] == [True, False, True]
    assert results["comparison_metrics"]["perf_scores"][1:] == [None, 0.2]
    assert results["summary"].endswith("Winner: Kernel 2 (k2)")
    untimed = pinyon.json("compare", "-k", file, "--no-perf")
    assert untimed["results"]["winner"] is None
    assert "nothing was timed" in untimed["conclusion"]


def test_scores_choose_only_when_asked_and_warn_of_a_slower_winner(pinyon):
    file = config(pinyon, {"testcase_command": "true"}, {"testcase_command": "sleep 0.06"})
    weights = {"perf_weights_rocprof": {"duration_ns_total": 1}, "perf_lower_is_better": []}
    for strategy, winner in [({}, 0), ({"winner_strategy": "perf_score"}, 1)]:
        pinyon.write("config.yaml", yaml.safe_dump({"compare": {**weights, **strategy}}))
        report = pinyon.json("-c", "config.yaml", "compare", "-k", file)
        assert (report["results"]["winner"], report["results"]["rankings"][0]) == (winner, [1, 1])
        assert any("slower" in warning for warning in report["warnings"]) == bool(strategy)


def test_kernels_that_build_to_one_file_are_not_confused(pinyon):
    kernels = [
        {
            "compile_command": f"echo '#!/bin/sh\n{body}' > a.out; chmod +x a.out",
            "testcase_command": "./a.out",
        }
        for body in ("sleep 0.06", "true")
    ]
    report = pinyon.json("compare", "-k", config(pinyon, *kernels))
    assert (report["results"]["winner"], warnings(report["judgement"][0])) == (1, ["shared_build"])


def test_default_compile_works_from_a_subfolder(pinyon):
    pinyon.write("config.yaml", "compiling: {enable_default_compile: true}\noutput: {directory: runs}")
    pinyon.write("sub/main.cpp", "int main() {}")
    report = pinyon.json("-c", "config.yaml", "analyze", "sub/main.cpp", "-t", "./main.out", "--no-perf")
    assert states(report["results"][0]) == ["SUCCESS", "SUCCESS", "SKIPPED"]
    assert Path(report["workspace"]).parent == pinyon.folder / "runs"


def test_a_problem_section_in_a_kernel_config(pinyon):
    problem = doubling()
    files = problem.write(pinyon, good=DOUBLE, bad="y[0] = 1;")
    (pinyon.folder / "problem.yaml").unlink()
    file = config(
        pinyon, *({"type": "cpp", "source_files": name} for name in reversed(files)), problem=problem.data
    )
    report = pinyon.json("compare", "-k", file, "--baseline", 1, "--no-perf", code=1)
    assert [entry["verdict"] for entry in report["judgement"]] == ["wrong", "correct"]


def test_mistyped_keys_warn_with_line_and_spelling(pinyon):
    pinyon.write("kernels.yaml", "kernel:\n  testcase_comand: 'true'\n")
    pinyon.write("config.yaml", "scheduler:\n  max_worker: 2\n")
    report = pinyon.json("-c", "config.yaml", "analyze", "-k", "kernels.yaml", code=1)
    assert report["warnings"] == [
        "config.yaml:2: unknown key 'max_worker'; did you mean 'max_workers'?",
        "kernels.yaml:2: unknown key 'testcase_comand'; did you mean 'testcase_command'?",
    ]
    assert outcome(report["judgement"][0]) == "inconclusive: no_test"


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("analyze a.hip", 2, "nothing to check a.hip with"),
        ("analyze missing.hip -t true", 1, "no kernels"),
        ("analyze a.hip -t true --type hipp", 2, "did you mean 'hip'"),
        ("analyze -k bad.yaml", 1, "bad.yaml:1: 'type' cannot be 'cude'"),
        ("analyze -k missing.yaml", 1, "missing.yaml: cannot read it"),
        ("compare a.hip", 1, "at least two"),
        ("compare a.hip missing.hip", 1, "missing.hip: there is no such"),
        ("compare a.hip a.hip --baseline 2", 2, "counts from 0"),
    ],
)
def test_exit_codes(pinyon, words, code, message):
    pinyon.write("a.hip", "")
    pinyon.write("bad.yaml", "kernel: {type: cude}")
    assert message in pinyon.run(*words.split(), code=code).stderr


def test_runs_in_one_second_get_their_own_workspaces(pinyon):
    pinyon.write("a.hip", "")
    command = [pinyon.program, "analyze", "a.hip", "-t", "true", "--no-perf"]
    runs = [subprocess.Popen(command, cwd=pinyon.folder, stdout=subprocess.DEVNULL) for _ in range(6)]
    assert [run.wait() for run in runs] == [0] * 6
    assert len(list(pinyon.folder.glob("results/*/analyze_report.json"))) == 6


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT, None])
def test_no_process_outlives_pinyon(pinyon, ending):
    pinyon.write("a.hip", "")
    daemon = "(setsid sh -c 'echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 300' &);"
    daemon += "until [ -f pid ]; do sleep 0.01; done"
    command = [
        pinyon.program,
        "analyze",
        "a.hip",
        "--no-perf",
        "-t",
        daemon + ("; sleep 300" if ending else ""),
    ]
    run = subprocess.Popen(command, cwd=pinyon.folder, stdout=subprocess.DEVNULL)
    wait_until((pinyon.folder / "pid").exists)
    if ending:
        os.kill(run.pid, ending)
    assert run.wait(60) == {signal.SIGKILL: -9, signal.SIGINT: 130, None: 0}[ending]
    process = Path("/proc", (pinyon.folder / "pid").read_text().strip())
    wait_until(lambda: not process.exists())


def test_gpu_info_reads_the_vendors_tool(pinyon):
    script = '#!/bin/sh\n[ "$*" = "--query-gpu=compute_cap --format=csv,noheader" ] && echo 9.0'
    pinyon.write("bin/nvidia-smi", script).chmod(0o755)
    pinyon.write("bin/rocminfo", "#!/bin/sh\nexit 1").chmod(0o755)
    output = pinyon.run("--gpu-info", env={"PATH": str(pinyon.folder / "bin")}).stdout
    assert output == "Vendor: NVIDIA\nArchitecture: sm_90\nCompiler: nvcc\nProfiler: ncu\n"


def test_a_created_config_runs(pinyon):
    command = "test 'a: #b' = 'a: #b'"
    answer = pinyon.call("create_kernel_config", kernel_id="no", kernel_path="k.cu", testcase_command=command)
    assert yaml.safe_load(answer["config_content"]) == {
        "kernel": {"id": "no", "type": "cuda", "source_files": ["k.cu"], "testcase_command": command}
    }
    pinyon.write("kernel_config.yaml", answer["config_content"])
    assert "Correctness: SUCCESS" in pinyon.run(*answer["usage"].split()[1:], "--no-perf").stdout


def test_discover_finds_kernels_and_not_other_files(pinyon):
    for name, text in {
        "src/gemm.hip": "",
        "src/main.cpp": "int main() {}",
        "src/add.cpp": "__global__ void add() {}",
        "examples/scan.cu": "",
        "tests/test_gemm.hip": "",
        "third_party/other.hip": "",
        "build/copy.hip": "",
        "build/made.py": "import triton as t\n@t.autotune(configs=[])\ndef f(): pass",
        "ops.py": "from triton import (cdiv,\n  jit as kernel)\n@kernel\ndef f(): pass",
        "numba_ops.py": "import triton\nfrom numba import jit\n@jit\ndef f(): pass",
    }.items():
        pinyon.write(name, text)
    program = pinyon.write("build/bin/test_gemm", "")
    program.chmod(0o755)
    kernels = pinyon.call("discover_kernels", project_path=".", kernel_type="all")["kernels"]
    assert [kernel["name"] for kernel in kernels] == ["test_gemm", "scan", "add", "gemm", "made", "ops"]
    assert kernels[0]["suggested_config"]["testcase_command"] == str(program)
    for i in range(120):
        pinyon.write(f"a/k{i}.hip", "")
    page = pinyon.call("discover_kernels", project_path=".")
    assert (page["total_found"], page["next_offset"], page["kernels"][0]["name"]) == (123, 50, "test_gemm")
