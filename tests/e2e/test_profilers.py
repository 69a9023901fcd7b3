"""The performance stage, Accordo and the sanitizers. Those that need no GPU are real."""

import subprocess
from pathlib import Path

import pytest
import pytorch
import yaml
from conftest import firm_warnings
from kernels import DOUBLE, doubling, outcome, warnings
from vendors import Machine


def run_config(pinyon, machine, tests, kind="cuda", *flags, code=0, **sections):
    """One kernel is analysed, and several are compared. A test is a command, or a kernel's entry."""
    entries = [test if isinstance(test, dict) else {"testcase_command": test} for test in tests]
    kernels = [{"id": f"k{i}", "type": kind, **entry} for i, entry in enumerate(entries)]
    pinyon.write("kernels.yaml", yaml.safe_dump({"kernels": kernels, **sections}))
    mode = "analyze" if len(tests) == 1 else "compare"
    return pinyon.json(mode, "-k", "kernels.yaml", *flags, env=machine.env, code=code)


def states(report):
    results = report["results"]
    return results if isinstance(results, list) else results["kernel_results"]


def profiles(report):
    return [state["performance_result"] for state in states(report)]


def commands(report, stage):
    log = next(Path(report["workspace"]).glob(f"logs/0_*.{stage}.log")).read_text()
    return [line for line in log.splitlines() if line.startswith("$ ")]


@pytest.fixture(scope="module")
def perf():
    if subprocess.run("perf stat -e task-clock true", shell=True, capture_output=True).returncode != 0:
        pytest.skip("perf is not installed, or may not count here")


def test_analyze_ends_with_the_verdict_the_time_the_limit_and_what_to_try(pinyon):
    env = Machine(pinyon, "nvidia-smi ncu").env
    pinyon.write("k.cu", "")
    words = (
        "analyze",
        "k.cu",
        "-t",
        "echo LAUNCH copy 30000 92; echo LAUNCH tail 1000; echo LAUNCH copy 10000 92",
    )
    lines = pinyon.run(*words, env=env).stdout.splitlines()
    ending = " ".join(lines[lines.index("Verdict: correct") + 1 :])
    assert ending.startswith(
        "Time: 41.0 us Limit: copy takes the most time. It is bound by DRAM, at 92% of the peak. "
        "Next: Move fewer bytes"
    )
    report = pinyon.json(*words, env=env)
    (profile,) = profiles(report)
    times = {"avg": 20000, "min": 10000, "max": 30000, "total": 40000}
    assert profile["kernels"][0] == {"kernel_name": "copy", "dispatch_count": 2, "duration_ns": times}
    assert profile["summary"]["sm__throughput.avg.pct_of_peak_sustained_elapsed"]["value"] == pytest.approx(
        9.1, 0.01
    )
    assert pinyon.json("digest", profile["report"])["launches"] == 3
    assert pinyon.call("suggest_optimizations", analysis_result=report)["findings"][0]["kernel"] == "copy"


def test_advice_on_a_comparison_says_whose_it_is(pinyon):
    tests = ["echo LAUNCH first 30000 92", "echo LAUNCH second 20000 92"]
    report = run_config(pinyon, Machine(pinyon, "nvidia-smi ncu"), tests)
    advice = pinyon.call("suggest_optimizations", analysis_result=report)
    (warning,) = advice["warnings"]
    other = profiles(report)[0]["report"]
    assert advice["findings"][0]["kernel"] == "second" and 'for "k1" alone' in warning and other in warning
    assert pinyon.call("suggest_optimizations", report_ref=other)["findings"][0]["kernel"] == "first"


def test_test_commands_are_ranked_by_their_kernels(pinyon):
    tests = ["echo LAUNCH a 8000 90", "sleep 0.02; echo LAUNCH b 1000 45; echo LAUNCH c 1000 45", "false"]
    ncu = {"args": "--target-processes all --launch-count 9"}
    report = run_config(pinyon, Machine(pinyon, "nvidia-smi ncu"), tests, performance={"ncu": ncu})
    fast = report["judgement"][1]
    assert (report["results"]["winner"], fast["speedup"]["estimate"], fast["time_us"]["median"]) == (1, 4, 2)
    assert "kernel durations, from ncu" in fast["timer"] and fast["timed_calls"] >= 10
    assert "--metrics gpu__time_duration.sum --clock-control none" in commands(report, "timed")[0]
    assert report["results"]["comparison_metrics"]["perf_scores"] == [0.65, 0.5, None]
    assert [state["performance_state"] for state in states(report)] == ["SUCCESS", "SUCCESS", "SKIPPED"]
    assert profiles(report)[0]["workload_dir"] != profiles(report)[1]["workload_dir"]


def test_a_kernel_that_launches_nothing_sends_all_to_the_other_timer(pinyon):
    report = run_config(
        pinyon,
        Machine(pinyon, "rocprofv3"),
        ["echo LAUNCH a 8", "sleep 0.02"],
        "hip",
        performance={"backend": "rocprofv3"},
    )
    assert all("whole-process" in entry["timer"] for entry in report["judgement"])
    assert "k1 could not be timed by its kernels" in firm_warnings(report)[0]
    assert [state["performance_state"] for state in states(report)] == ["SUCCESS", "FAILED"]


@pytest.mark.parametrize("version", [{"old": True}, {}, {"views": True}])
def test_rocprof_compute(pinyon, version):
    machine = Machine(pinyon, "rocprof-compute rocprofv3", **version)
    options = {
        "metric_blocks": [2, 10],
        "profile_args": "--device 0",
        "analyze_args": ["--decimal 3"],
        "workload_dir": "loads",
    }
    test = [["mkdir", "-p", "made"], ["sh", "-c", "echo LAUNCH gemm 5000 40"]]
    report = run_config(pinyon, machine, [test], "hip", performance={"rocprof_compute": options})
    (profile,) = profiles(report)
    assert profile["summary"] == {
        "MFMA_FLOPs_F16": {"value": 7.5, "unit": "Gflop", "peak": 1000, "pct_of_peak": 40},
        "Active CUs": {"value": 76, "unit": "Cus", "peak": 304, "pct_of_peak": 25},
        "VALU_Util": {"value": 2, "unit": "Pct", "peak": 100, "pct_of_peak": 2},
        "Inst_VALU": {"value": 64, "unit": "Instr per wave"},
    }
    assert [kernel["kernel_name"] for kernel in profile["kernels"]] == ["gemm"]
    assert Path(profile["workload_dir"]).is_relative_to(pinyon.folder / "loads")
    assert "-b 2 10 --no-roof --device 0 -- /" in commands(report, "profile")[0]
    assert (report["judgement"][0]["time_us"]["median"], "rocprofv3" in report["judgement"][0]["timer"]) == (
        5,
        True,
    )
    assert (
        pinyon.call("suggest_optimizations", analysis_result=report)["bottlenecks"][0]["type"]
        == "low_cu_occupancy"
    )


def test_metrix_and_its_weights(pinyon):
    metrix = {
        "profile": "quick",
        "metrics": ["memory.hbm_bandwidth_utilization"],
        "kernel_filter": "a b",
        "num_replays": 2,
    }
    tests = ["echo LAUNCH a 4000 80", "echo LAUNCH a 2000 20"]
    report = run_config(pinyon, Machine(pinyon, "metrix"), tests, "hip", performance={"metrix": metrix})
    assert profiles(report)[0]["summary"] == {"HBM_BW_Util": {"value": 80, "unit": ""}}
    assert report["results"]["comparison_metrics"]["perf_scores"] == [0.35, 0.35]
    assert report["judgement"][1]["speedup"]["estimate"] == 2
    assert (
        "--num-replays 2 --timeout 60 --kernel 'a b' --aggregate --metrics" in commands(report, "profile")[0]
    )


def test_a_prof_command_replaces_the_profiler_and_sees_its_own_build(pinyon):
    table = "Kernel_Name,Start_Timestamp,End_Timestamp\\n$(cat built),0,7\\n"
    entry = {
        "testcase_command": "cat built",
        "prof_command": f'printf "{table}" > $PINYON_PROFILE_DIR/a_kernel_trace.csv',
    }
    kernels = [{**entry, "compile_command": f"echo {name} > built"} for name in ("first", "second")]
    report = run_config(pinyon, Machine(pinyon, ""), kernels)
    assert [profile["kernels"][0]["kernel_name"] for profile in profiles(report)] == ["first", "second"]
    assert profiles(report)[0]["summary"] == {"custom_profiling_complete": {"value": 1, "unit": "bool"}}


@pytest.mark.parametrize(
    ("kind", "programs", "quirks", "fix"),
    [
        ("cuda", "", {}, "install Nsight Compute"),
        ("hip", "", {}, "rocprofiler-compute"),
        ("cuda", "ncu", {"no_permission": True}, "NVreg_RestrictProfilingToAdminUsers=0"),
        ("cuda", "ncu", {"hang": True}, "performance.timeout_seconds"),
        ("cuda", "ncu", {}, "launches GPU kernels"),
        ("cpp", "perf", {}, "kernel.perf_event_paranoid=2"),
    ],
)
def test_a_failed_profile_names_the_fix_and_keeps_the_rest(pinyon, kind, programs, quirks, fix):
    limit = {"timeout_seconds": 0.3 if "hang" in quirks else 60}
    report = run_config(
        pinyon, Machine(pinyon, programs, **quirks), ["true"], kind, "--timeout", 60, performance=limit
    )
    (state,), (entry,) = states(report), report["judgement"]
    assert (state["correctness_state"], state["performance_state"], state["score"]) == (
        "SUCCESS",
        "FAILED",
        0.5,
    )
    assert fix in state["performance_result"]["errors"] and fix in entry["next"] and entry["time_us"]


def test_perf_counts_a_problems_calls_alone(pinyon, perf):
    slow_to_load = (
        'static char* p = (char*)memset(malloc(1 << 26), 1, 1 << 26); extern "C" char* g() { return p; }'
    )
    faulting = (
        "char* q = (char*)mmap(0, 1 << 20, 3, 34, -1, 0); FOR(i, 256) q[i << 12] = 1; munmap(q, 1 << 20);"
    )
    problem = doubling()
    judged = problem.judge(
        pinyon, reference=(slow_to_load, DOUBLE), faulting=("#include <sys/mman.h>", faulting + DOUBLE)
    )
    plain, busy = profiles(problem.report)
    assert plain["summary"]["page-faults"]["value"] < 100
    assert busy["summary"]["page-faults"]["value"] == pytest.approx(
        256 * busy["kernels"][0]["dispatch_count"], abs=100
    )
    assert judged["reference"]["counters"]["cpu_time_ms"] > 0
    alone = pinyon.json("analyze", "reference.cpp", code=1)
    assert (outcome(alone["judgement"][0]), profiles(alone)[0]["success"]) == (
        "inconclusive: no_reference",
        True,
    )


def test_perf_on_a_test_command(pinyon, perf):
    pinyon.write("k.cpp", "")
    answer = pinyon.call("analyze", kernel_path="k.cpp", kernel_type="cpp", testcase_command="sleep 0.02")
    assert answer["performance_result"]["summary"]["task-clock"]["unit"] == "ms"
    assert answer["judgement"][0]["advice"][0]["rule"] == "off_cpu"


def test_torch_profiler_on_a_problem(pinyon):
    files = dict(reference=pytorch.problem("return x.tanh()"), candidate=pytorch.model("return -(-x).tanh()"))
    pytorch.judge(pinyon, **files)
    reference, candidate = (
        {kernel["kernel_name"] for kernel in profile["kernels"]} for profile in profiles(pinyon.report)
    )
    assert "aten::tanh" in reference and candidate - reference == {"aten::neg"}


def test_torch_profiler_on_a_test_command(pinyon):
    pinyon.write("own/sitecustomize.py", "import os; os.environ['OWN'] = '1'")
    # Only the profiled run pays for importing torch.
    pinyon.write(
        "k.py",
        "import os\nos.environ['OWN']\nif 'PINYON_TRACE_FOLDER' in os.environ:\n"
        "    import torch\n    torch.ones(64, 64) @ torch.ones(64, 64)\n",
    )
    report = pinyon.json(
        "analyze", "k.py", "-t", f"{pytorch.PYTHON} k.py", env={"PYTHONPATH": str(pinyon.folder / "own")}
    )
    assert "aten::mm" in [kernel["kernel_name"] for kernel in profiles(report)[0]["kernels"]]


def test_accordo_checks_each_kernel(pinyon):
    machine = Machine(pinyon, "accordo")
    for name, value in dict(ref=1, near=1.01, far=3, endless="inf", undefined="nan").items():
        pinyon.write(name, f"#!/bin/sh\necho {value}").chmod(0o755)

    def outcomes(kernels, **options):
        accordo = {
            "kernel_name": "scale",
            "reference_binary": "./ref",
            "optimized_binary": "./near",
            "atol": 0.1,
            **options,
        }
        report = run_config(
            pinyon,
            machine,
            kernels,
            "hip",
            "--no-perf",
            code=None,
            correctness={"backend": "accordo", "accordo": accordo},
        )
        return [outcome(entry) for entry in report["judgement"]]

    assert outcomes(["false"], kernel_args=[["out", "float*"]], equal_nan=True) == ["correct"]
    assert (
        outcomes(["./ref", "./near", "./far", "./endless", "./undefined"])
        == ["correct"] * 2 + ["wrong: accordo"] * 3
    )
    assert outcomes([{"accordo": {"optimized_binary": name}} for name in ("./far", "./gone")]) == [
        "wrong: accordo",
        "error: accordo",
    ]
    assert outcomes(
        [{"compile_command": f"cp {name} out"} for name in ("far", "ref")], optimized_binary="out"
    ) == ["wrong: accordo", "correct"]
    assert outcomes([{}, {}]) + outcomes([{}], kernel_name="other") == ["inconclusive: accordo"] * 3
    arguments = {
        f"accordo_{key}": value
        for key, value in dict(kernel_name="scale", reference_binary="ref", optimized_binary="far").items()
    }
    answer = pinyon.call(
        "analyze", env=machine.env, kernel_path="far", correctness_backend="accordo", **arguments
    )
    assert answer["correctness_state"] == "FAILED" and "'out' differs by up to 2" in answer["errors"][0]


def test_compute_sanitizer(pinyon):
    tests = [f"echo LAUNCH {name} 1" for name in ("clean", "memcheck", "racecheck", "synccheck")] + ["true"]
    report = run_config(
        pinyon, Machine(pinyon, "compute-sanitizer"), tests, "cuda", "--sanitize", "--no-perf"
    )
    clean, memory, race, barrier, idle = report["judgement"]
    assert [outcome(entry) for entry in (memory, race, barrier)] == [
        "wrong: memcheck",
        "wrong: racecheck",
        "wrong: synccheck",
    ]
    assert "k.cu:9" in race["findings"][0]["message"] and "k.cu:10" in race["findings"][0]["message"]
    assert clean["sanitizers"] == {"memcheck": "clean", "racecheck": "clean", "synccheck": "clean"}
    assert (outcome(idle), warnings(idle), idle["sanitizers"]["memcheck"]) == (
        "correct",
        ["not_sanitized"],
        "not_run",
    )


def test_the_compilers_sanitizers_on_a_problem(pinyon):
    parallel = '_Pragma("omp parallel for") for (int64_t i = 0; i < n; ++i) '
    judged = doubling().judge(
        pinyon,
        "--sanitize",
        "--no-perf",
        reference=DOUBLE,
        threads="double s = 0, t = 0;"
        + parallel.replace("for", "for reduction(+:s,t)", 1)
        + "{ y[i] = x[i]; s += 1; t += 2; }"
        + parallel
        + "y[n - 1 - i] *= s / n + t / n / 2;",
        peeks=DOUBLE + "if (n % 64) { volatile float past = x[n]; }",
        overflows=DOUBLE + "volatile int big = 2147483647; big = big + (int)n;",
        races="static volatile int last;" + parallel + "{ y[i] = 2 * x[i]; last = i; }",
    )
    assert {name: outcome(entry) for name, entry in judged.items()} == {
        "reference": "correct",
        "threads": "correct",
        "peeks": "wrong: address_sanitizer",
        "overflows": "wrong: undefined_sanitizer",
        "races": "wrong: thread_sanitizer",
    }
    assert judged["threads"]["sanitizers"]["thread_sanitizer"] == "clean"
    finding = judged["peeks"]["findings"][0]
    assert (
        "heap-buffer-overflow, read of size 4 at " in finding["message"]
        and "peeks.cpp:" in finding["message"]
    )
    assert finding["sizes"]["n"] % 64 != 0 and "--sanitize" in finding["repeat"]


def test_the_compilers_sanitizers_on_a_test_command(pinyon):
    pinyon.write("k.c", "int a[4]; int main(int n, char** v) { volatile int* p = a; p[n + 3]; }")
    words = ("analyze", "k.c", "--sanitize", "--no-perf", "-t", "./k")
    (entry,) = pinyon.json(*words, "--compile-cmd", "gcc k.c -o k", code=1)["judgement"]
    assert "global-buffer-overflow" in str(entry["findings"])
    assert b"__asan" not in (pinyon.folder / "k").read_bytes()
    assert warnings(pinyon.json(*words)["judgement"][0]) == ["not_sanitized"]
