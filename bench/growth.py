"""Checks that CPU time and peak memory grow no faster than the input, at ten times its usual size.

Rows are distinct, and counts are far above most real inputs', so that start-up does not hide the growth.
Words on the command line choose the cases whose names hold them. It exits with 1 if a case is over.
"""

import json
import os
import resource
import shlex
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

sys.dont_write_bytecode = True
import _inputs as make  # noqa: E402
from _harness import PROGRAM, Run, describe_machine, figure, run_once, scratch  # noqa: E402
from _inputs import Content, Rows  # noqa: E402

PINYON = Path(os.environ.get("PINYON_PROGRAM", PROGRAM)).resolve()
SLACK = 1.5  # for sorting, cache misses and noise; a quadratic cost tends to 10

Check = Callable[[str, Rows], bool]  # whether the output accounts for all the rows


class Step(NamedTuple):
    command: str  # its input is "a", and "b" is a later run's
    is_whole: Check
    answer_file: str = ""  # by default the answer is what it prints


class Case(NamedTuple):
    kind: str  # for a report, its format
    unit: str
    usual: int
    generate: Callable[[Rows], Content]
    steps: list[Step]


def counts(count_in: Callable[[Any], float]) -> Check:
    return lambda output, rows: count_in(json.loads(output)) == len(rows)


def sums(total_in: Callable[[Any], float]) -> Check:
    """Totals are rounded, by less than the smallest row."""
    return lambda output, rows: abs(total_in(json.loads(output)) - sum(us for _, us in rows)) < 50


def repeats(text: str) -> Check:
    return lambda output, rows: output.count(text) == len(rows)


def refusal(command: str, other_lines: int) -> Step:
    """Reads to the fault in the last line, so that no kernel or server is started."""
    return Step(command, lambda output, rows: f"a:{len(rows) + other_lines}: " in output)


DIGEST = Step("digest a --json", counts(lambda a: a["distinct"]))
DIFF = Step("diff a b --json", counts(lambda a: a["counts"]["matched"] + a["counts"]["vanished"]))
BOTH = [DIGEST, DIFF]
TOTAL = Step("digest a --json", sums(lambda a: a["total_us"]))
EXPAND = Step(
    """call expand '{"report_ref": "a", "kernel": "#0", "section": "unit_"}'""",
    counts(lambda a: a["total_matching"]),
)
ROOFLINE = Step("roofline a --device 'H100 SXM' --json", counts(lambda a: len(a["kernels"]) + a["omitted"]))
PAGE = Step("report a -o -", lambda page, rows: str(len(rows)) in page.replace(",", ""))
TRACE = Step("trace a --json", counts(lambda a: a["distinct"]))
RANKS = Step("trace a --json", counts(lambda a: a["distinct"] - 1))
GROUPS = Step("trace a --json", counts(lambda a: a["straggler"]["collectives"]))
GAPS = Step("benchmark --trace-dir a --json", sums(lambda a: a["total_duration_us"]))
SOURCES = Step(
    "benchmark --trace-dir a --top-k 1000000 --find-kernel-sources --kernel-source-repos a/repo -o .",
    repeats("&& pytest"),
    "gap_analysis/gap_analysis.csv",
)
COMPARE = Step("benchmark --compare a b --json", sums(lambda a: a["comparisons"][0]["kernels"]["total_ms_a"]))
PROBLEM = refusal("analyze kernel.cpp --problem a", 7)
DATASET = refusal("benchmark vllm -m m --dataset a", 1)
ROOFP = Step("roofline --config a --silent -o -", counts(lambda a: len(a["operators"])))
DISCOVER = Step("""call discover_kernels '{"project_path": "a"}'""", counts(lambda a: a["total_found"]))
LAST_PING = Step("mcp", lambda output, _: '"id":"last","result"' in output)

CASES = [
    Case("ncu-rep", "kernels", 1000, make.ncu_rep, [*BOTH, ROOFLINE, PAGE]),
    Case("ncu-rep", "metrics", 5000, make.ncu_rep_metrics, [EXPAND]),
    Case("ncu-csv", "kernels", 1000, make.ncu_csv, BOTH),
    Case("ncu-csv", "metrics", 4000, make.ncu_csv_metrics, [EXPAND]),
    Case("ncu-csv", "columns", 4000, make.ncu_csv_columns, [EXPAND]),
    Case("ncu-text", "kernels", 1000, make.ncu_text, BOTH),
    Case("nsys-sqlite", "kernels", 1000, make.nsys_sqlite, BOTH),
    Case("nsys-stats", "kernels", 1000, make.nsys_stats, BOTH),
    Case("nvprof", "kernels", 1000, make.nvprof, BOTH),
    Case("nvprof", "kernels with metrics", 1000, make.nvprof_metrics, [DIGEST]),
    Case("compute-sanitizer", "findings", 1000, make.sanitizer, BOTH),
    Case("ptxas", "kernels", 1000, make.ptxas, BOTH),
    Case("hipcc-remarks", "kernels", 1000, make.hipcc, BOTH),
    Case("rocprof-csv", "kernels", 1000, make.rocprof_csv, BOTH),
    Case("rocprof-csv", "counters", 3000, make.rocprof_counters, [EXPAND]),
    Case("rocprof-csv", "processes", 200, make.rocprof_processes, [DIGEST]),
    Case("rocprof-json", "kernels", 1000, make.rocprof_json, BOTH),
    Case("rocprof-db", "kernels", 1000, make.rocprof_db, BOTH),
    Case("rocprof-compute", "kernels", 1000, make.workload, [*BOTH, ROOFLINE]),
    Case("rocprof-compute", "columns", 3000, make.workload_columns, [EXPAND]),
    Case("metrix", "kernels", 1500, make.metrix, [*BOTH, ROOFLINE]),
    Case("metal-json", "passes", 1000, make.metal, BOTH),
    Case("metal-json", "metrics", 2000, make.metal_metrics, [EXPAND]),
    Case("xctrace-xml", "functions", 1000, make.xctrace, BOTH),
    Case("perf-stat", "commands", 1000, make.perf_stat, BOTH),
    Case("perf-stat", "events", 2000, make.perf_stat_events, [EXPAND]),
    Case("perf-report", "symbols", 1000, make.perf_report, BOTH),
    Case("criterion", "folders", 150, make.criterion, BOTH),
    Case("google-benchmark", "benchmarks", 1000, make.google_benchmark, BOTH),
    Case("nvbench", "states", 1000, make.nvbench, BOTH),
    Case("hyperfine", "commands", 1000, make.hyperfine, BOTH),
    Case("serving-benchmark", "runs", 1500, make.serving, BOTH),
    Case("serving-benchmark", "keys", 2000, make.serving_keys, [EXPAND]),
    Case("pinyon", "kernels", 1000, make.judged, [*BOTH, ROOFLINE, PAGE]),
    Case("clang-time-trace", "symbols", 4000, make.clang_trace, [TOTAL]),
    Case("clang-time-trace", "files", 100, make.clang_folder, [TOTAL]),
    Case("cmake-profile", "commands", 1000, make.cmake_profile, BOTH),
    Case("ninja-log", "steps", 1000, make.ninja_log, BOTH),
    Case("cargo-diag", "crates", 1000, make.cargo, BOTH),
    Case("gha-log", "steps", 1000, make.gha_log, BOTH),
    Case("git-numstat", "files", 1000, make.numstat, BOTH),
    Case("chrome-trace", "kernels", 1000, make.trace_kernels, [*BOTH, TRACE, ROOFLINE, PAGE, GAPS]),
    Case("chrome-trace", "threads", 1000, make.trace_threads, [TRACE]),
    Case("chrome-trace", "devices", 1000, make.trace_devices, [TRACE]),
    Case("chrome-trace", "steps and modules", 1000, make.trace_steps, [TRACE]),
    Case("chrome-trace", "ranks", 64, make.trace_ranks, [RANKS, PAGE]),
    Case("chrome-trace", "process groups", 1500, make.trace_groups, [GROUPS]),
    Case("repository", "files and tests", 100, make.repository, [SOURCES]),
    Case("repository", "kernels in one file", 400, make.repository_of_one_file, [SOURCES]),
    Case("project", "files", 300, make.source_folder, [DISCOVER]),
    Case("kernel config", "kernels", 700, make.kernel_config, [refusal("analyze -k a", 2)]),
    Case("problem", "builds", 1500, make.problem_builds, [PROBLEM]),
    Case("problem", "axes", 1500, make.problem_axes, [PROBLEM]),
    Case("benchmark config", "variables", 1000, make.benchmark_config, [refusal("benchmark -b a", 5)]),
    Case("dataset", "prompts", 4000, make.dataset, [DATASET]),
    Case("benchmark workspace", "kernels", 1500, make.stored_benchmark, [COMPARE]),
    Case("roofp config", "operators", 25, make.roofp_config, [ROOFP]),  # 256 at most
    Case("MCP message", "keys", 2000, make.mcp_keys, [LAST_PING]),
    Case("MCP stream", "requests", 2000, make.mcp_requests, [Step("mcp", repeats('"id":"unit_'))]),
]


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(step: Step, folder: Path, rows: Rows) -> Run:
    """The CPU time is from rusage, because GNU time rounds it to 10 ms."""
    before = cpu_seconds_of_children()
    done = subprocess.run(
        ["/usr/bin/time", "--quiet", "--format=%M", "--output=peak", PINYON, *shlex.split(step.command)],
        cwd=folder,
        input=(folder / "a").read_text() if step.command == "mcp" else "",
        capture_output=True,
        text=True,
        check=False,
    )
    seconds = cpu_seconds_of_children() - before
    output = (folder / step.answer_file).read_text() if step.answer_file else done.stdout or done.stderr
    with suppress(json.JSONDecodeError, KeyError):
        if step.is_whole(output, rows):
            return Run(seconds, int((folder / "peak").read_text()) * 1024 / 1e6, output)
    raise RuntimeError(f"`{step.command}` does not account for all {len(rows)} rows: {output[:2000]}")


def prepare(case: Case, folder: Path, rows: Rows) -> int:
    """Writes the inputs, and returns the size of "a"."""
    make.write(folder / "kernel.cpp", "")
    if DIFF in case.steps or COMPARE in case.steps:
        make.write(folder / "b", case.generate(make.make_rows(len(rows), later=True)))
    return make.write(folder / "a", case.generate(rows))


def count_over(case: Case, is_report: bool) -> int:
    """Prints a line for each step, and returns how many grow too fast."""
    over = 0
    few, many = make.make_rows(case.usual), make.make_rows(10 * case.usual)
    with scratch() as usual, scratch() as tenfold:
        size = prepare(case, tenfold, many) / prepare(case, usual, few)
        if is_report:  # fails if the generator writes some other format
            run_once([PINYON, "digest", "a", "--format", case.kind], cwd=usual)
        for step in case.steps:
            for _ in range(3):  # a busy spell of the machine is not growth
                small = min((cost(step, usual, few) for _ in range(2)), key=lambda run: run.seconds)
                large = cost(step, tenfold, many)
                time, memory = large.seconds / small.seconds, large.peak_mb / small.peak_mb
                is_over = max(time, memory) > SLACK * size
                if not is_over or time > 2 * SLACK * size:
                    break
            over += is_over
            name = f"{case.kind}, {case.usual} {case.unit}: {step.command.removeprefix('call ').split()[0]}"
            print(
                f"{name:<52}{size:6.1f}{small.seconds * 1e3:8.0f}{large.seconds * 1e3:6.0f}{time:6.1f}"
                f"{small.peak_mb:8.0f}{large.peak_mb:6.0f}{memory:6.1f}{'  OVER' if is_over else ''}",
                flush=True,
            )
    return over


def main() -> int:
    print(describe_machine())
    formats = set(json.loads(run_once([PINYON, "call", "platform_capabilities"]).stdout)["all_formats"])
    if missing := formats - {case.kind for case in CASES}:
        sys.exit(f"these formats have no case: {', '.join(sorted(missing))}")
    cases = [case for case in CASES if any(w in f"{case.kind} {case.unit}" for w in sys.argv[1:] or [""])]
    if not cases:
        sys.exit(f"no case's name holds any of {sys.argv[1:]}")
    print(f"{'Usual input: command':<52} Bytes  CPU ms    to Ratio Peak MB    to Ratio")
    over = sum(count_over(case, case.kind in formats) for case in cases)
    return 0 if figure(f"commands that grow over {SLACK} times as fast as the input", over, at_most=0) else 1


if __name__ == "__main__":
    sys.exit(main())
