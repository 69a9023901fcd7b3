"""`pinyon digest` and `pinyon diff`, whatever the format: answers, bad input and the shared sample sets."""

import csv
import gzip
import io
import json
import os
import random
import re
import subprocess
import sys

import pytest
from recording import Recording
from reports import (
    GEMM,
    LAUNCHES,
    SCALE,
    digest,
    ncu_report,
    ncu_rows,
    refusal,
    table,
    timed,
    times,
    warnings,
)

CLEAN = table(ncu_rows(LAUNCHES))


def german(rows):
    return [[*row[:-1], row[-1].translate(str.maketrans(".,", ",."))] for row in rows]


def test_launches_are_grouped_and_metrics_weighted_by_duration(pinyon):
    pinyon.write("r.csv", CLEAN)
    answer = pinyon.json("digest", "r.csv")
    assert answer == pinyon.call("digest_report", report_ref="r.csv")
    assert (answer["format"], answer["launches"], answer["distinct"], answer["total_us"]) == (
        "ncu-csv",
        3,
        2,
        2012.5,
    )
    assert answer["kernels"][0] == {
        "name": GEMM,
        "calls": 2,
        "total_us": 2000,
        "share_pct": 99.38,
        "median_us": 1000,
        "metrics": {
            "dram_pct_peak": 75,
            "memory_pct_peak": 91.5,
            "mem_throughput_gbps": 2300,
            "grid_size": 16384,
            "shared_mem_per_block": 4220,
            "dram_bytes": 2.3e9,
        },
    }
    assert answer["kernels"][1]["metrics"]["mem_throughput_gbps"] == 0.75
    text = pinyon.run("digest", "r.csv").stdout
    assert "3 launches of 2 kernels, 2.01 ms in all" in text and "dram_pct_peak" in text


SAVED_FORMS = {
    "bom": lambda: b"\xef\xbb\xbf" + CLEAN.encode(),
    "powershell": lambda: CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "old-mac": lambda: CLEAN.replace("\n", "\r"),
    "semicolons": lambda: "sep=;\n" + table(ncu_rows(LAUNCHES), delimiter=";", quoting=csv.QUOTE_MINIMAL),
    "tabs": lambda: table(ncu_rows(LAUNCHES), delimiter="\t", quoting=csv.QUOTE_MINIMAL),
    "decimal-commas": lambda: table(german(ncu_rows(LAUNCHES))),
    "german-spreadsheet": lambda: table(german(ncu_rows(LAUNCHES)), delimiter=";", quoting=csv.QUOTE_MINIMAL),
    "french": lambda: table(
        [[*r[:-1], r[-1].replace(",", "\u202f").replace(".", ",")] for r in ncu_rows(LAUNCHES)]
    ),
    "preamble": lambda: (
        'Run 7,,,\nsaid "hello\n{"step": 1}\n' + "==PROF== Profiling gemm: 0%..100%\n" * 9000 + CLEAN
    ),
    "blank-rows": lambda: CLEAN.replace("\n", "\n\n,,,,,,,\n"),
    "colours": lambda: "".join(f"\x1b[1;32m{line}\x1b[0m\n" for line in CLEAN.splitlines()),
    "no-final-newline": lambda: CLEAN.rstrip(),
    "sorted-by-metric": lambda: table(
        ncu_rows(LAUNCHES)[:1] + sorted(ncu_rows(LAUNCHES)[1:], key=lambda r: r[5])
    ),
    "gzip": lambda: gzip.compress(CLEAN.encode("utf-16")),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_as_people_save_it_gives_the_same_answer(pinyon, form):
    assert digest(pinyon, SAVED_FORMS[form]()) == digest(pinyon, CLEAN)


def test_a_spreadsheets_extra_rows_are_no_launches(pinyon):
    answer = digest(pinyon, "Index,KernelName,DurationNs\n,,ns\n0,k,1000\n1,k,2000\nTotal,,3000\n")
    assert (times(answer), warnings(answer)) == ({"k": (2, 3)}, {"damaged_rows": 1, "total_rows": 1})


def test_standard_input_is_for_the_command_alone(pinyon):
    assert pinyon.json("digest", "-", stdin=CLEAN)["total_us"] == 2012.5
    assert "stream" in pinyon.call("digest_report", code=2, report_ref="-")["error"]


def test_a_number_that_could_mean_two_things_is_refused(pinyon):
    lone = ncu_rows([(GEMM, [("Duration", "us", "1,234")])])
    assert digest(pinyon, table(lone))["total_us"] == 1234
    assert "'1,234'" in refusal(pinyon, table(lone, delimiter=";"))
    mixed = ncu_rows([(GEMM, [("Duration", "us", value)]) for value in ("1,234", "12,50", "1,234,567")])
    assert "both ways" in refusal(pinyon, table(mixed))


def test_the_last_row_can_decide_the_locale(pinyon):
    rows = ncu_rows(
        [(GEMM, [("Duration", "ns", "505.649")])] * 20000 + [(SCALE, [("Duration", "us", "12,50")])]
    )
    assert times(digest(pinyon, table(rows))) == {GEMM: (20000, 20000 * 505.649), SCALE: (1, 12.5)}


@pytest.mark.parametrize("unit", ["fortnight", "", "%"])
def test_an_unknown_unit_is_a_missing_value(pinyon, unit):
    answer = digest(pinyon, table(ncu_rows([(GEMM, [("Duration", unit, "5"), ("Block Size", "", "64")])])))
    assert answer["total_us"] is None and answer["kernels"][0]["metrics"] == {"block_size": 64}
    assert "unknown_units" in warnings(answer)


def test_a_cut_off_file_gives_what_is_whole(pinyon):
    text = table(ncu_rows(timed(GEMM, 10, 20, 12345)))
    for cut in (text[:-6], gzip.compress(text[:-6].encode(), 0)[:-8]):
        answer = digest(pinyon, cut)
        assert answer["total_us"] == 30 and warnings(answer) == {"cut_off": 1}


@pytest.mark.parametrize(
    ("content", "flags", "says"),
    [
        ("", [], "it is empty"),
        ("Dear all,\nthe profile is attached.\n", [], "not a report"),
        ("a\tb\tc\n1\t2\tx\n", [], "not a report"),
        ('{"kernels": [{"name": "x"}]}', [], "not a report"),
        (CLEAN.splitlines()[0] + "\n", [], "no whole record"),
        (
            "==PROF== Connected\n==ERROR== ERR_NVGPUCTRPERM - The user does not have permission\n",
            [],
            "permission",
        ),
        (b"NVIDIA Tegra Profiler Report\0\1", [], "nsys export --type sqlite"),
        (b"PERFILE2h\0\0\0", [], "perf report --stdio"),
        ("KernelName,DurationNs,VALUBusy\nk,10,61,5\n", [], "decimal comma"),
        (CLEAN, ["--format", "rocprof"], "looks like ncu-csv"),
        (CLEAN, ["--format", "csv"], "unknown format"),
        (CLEAN, ["--metrics", "dram_pct_peek"], "did you mean 'dram_pct_peak'"),
    ],
)
def test_refusals_name_the_cause(pinyon, content, flags, says):
    assert says in refusal(pinyon, content, *flags)


def test_a_default_digest_stays_small_and_its_names_select(pinyon):
    stem = "void at::native::" + "wrapper<" * 40
    metrics = {"gpu__time_duration.sum": 1234567.0, "launch__grid_size": 7, "launch__block_size": 128}
    metrics |= {
        f"{unit}__throughput.avg.pct_of_peak_sustained_elapsed": 100 / 3
        for unit in ("sm", "dram", "lts", "l1tex")
    }
    metrics |= {
        f"launch__occupancy_limit_{limit}": 16 for limit in ("registers", "shared_mem", "warps", "blocks")
    }
    metrics |= {"dram__bytes.sum": 10**12, "lts__t_bytes.sum": 10**13, "launch__registers_per_thread": 255}
    (pinyon.folder / "r").write_bytes(
        ncu_report([(f"{stem}{i}{'>' * 40}(int)", metrics) for i in range(300)])
    )
    printed = pinyon.run("digest", "r", "--json").stdout
    assert len(printed.encode()) < 4000
    answer = json.loads(printed)
    names = [row["name"] for row in answer["kernels"]]
    assert len(set(names)) == 5 and (answer["omitted"], answer["next_offset"]) == (295, 5)
    chosen = pinyon.json("digest", "r", "--match", names[3], "--full-names")
    assert [row["name"] for row in chosen["kernels"]] == [f"{stem}3{'>' * 40}(int)"]
    assert pinyon.call("get_metrics", report_ref="r", kernel=names[3])["index"] == 3
    last = pinyon.json("digest", "r", "--offset", 298)
    assert len(last["kernels"]) == 2 and "next_offset" not in last


def test_names_stay_text_in_csv_and_on_a_terminal(pinyon):
    (pinyon.folder / "r").write_bytes(
        ncu_report([(n, {"gpu__time_duration.sum": 2000}) for n in ("=cmd|x", "\x1b]0;t\ak")])
    )
    pinyon.write("other", CLEAN)
    rows = list(csv.DictReader(io.StringIO(pinyon.run("digest", "r", "--csv").stdout)))
    assert (rows[0]["name"], rows[0]["total_us"]) == ("'=cmd|x", "2")
    assert "\n'=cmd|x,appeared" in pinyon.run("diff", "other", "r", "--csv").stdout
    assert "\x1b" not in pinyon.run("digest", "r").stdout


def test_a_plain_folder_means_its_newest_report(pinyon):
    for age, name, text in (
        (3, "old.csv", table(ncu_rows(timed(GEMM, 1)))),
        (2, "new.csv", CLEAN),
        (1, "notes.txt", "hi"),
    ):
        os.utime(pinyon.write(f"runs/{name}", text), (1e9 - age, 1e9 - age))
    answer = pinyon.json("digest", "runs")
    assert (answer["read"], answer["launches"], warnings(answer)) == ("runs/new.csv", 3, {"other_reports": 1})


def test_a_report_in_a_subfolder_is_found(pinyon):
    pinyon.write("out/host/7_results.csv", CLEAN)
    assert pinyon.json("digest", "out/")["read"] == "out/host/7_results.csv"


def diff(pinyon, a, b, *flags, code=0):
    pinyon.write("a", table(ncu_rows(a)))
    pinyon.write("b", table(ncu_rows(b)))
    return pinyon.json("diff", "a", "b", *flags, code=code)


def test_diff_explains_the_total(pinyon):
    slower = [
        (GEMM, [("Duration", "us", "3000"), ("DRAM Throughput", "%", "40"), ("Grid Size", "", "16384")])
    ]
    answer = diff(pinyon, LAUNCHES, slower + timed("fresh()", 7.5))
    assert answer == pinyon.call("diff_reports", report_a="a", report_b="b")
    assert (answer["delta_us"], answer["delta_pct"], answer["exceeds_noise"]) == (995, 49.44, None)
    (row,) = answer["changed"]
    assert (row["delta_us"], row["calls_a"], row["calls_b"], row["per_call_delta_pct"]) == (1000, 2, 1, 200)
    assert row["metrics"] == {"dram_pct_peak": {"a": 75, "b": 40}}
    assert [r["name"] for r in answer["appeared"] + answer["vanished"]] == ["fresh()", SCALE]
    assert "dram_pct_peak 75 -> 40" in pinyon.run("diff", "a", "b").stdout


def test_diff_tells_a_change_from_noise(pinyon):
    generator = random.Random(4)

    def run(factor, sizes):
        return timed(GEMM, *(factor * size * generator.gauss(1, 0.02) for size in sizes))

    # One kernel on inputs of very different sizes is no noise.
    for sizes in ([100] * 30, [10, 100, 1000] * 10):
        assert sum(diff(pinyon, run(1, sizes), run(1, sizes))["exceeds_noise"] for _ in range(10)) <= 2
        slower = diff(pinyon, run(1, sizes), run(1.05, sizes))
        assert slower["exceeds_noise"] and slower["changed"][0]["exceeds_noise"]


def test_fail_over_gates_on_the_total(pinyon):
    assert not diff(pinyon, timed(GEMM, 100), timed(GEMM, 105), "--fail-over", 5)["over_limit"]
    assert not diff(pinyon, timed(GEMM, 100), timed(GEMM, 50), "--fail-over", 5)["over_limit"]
    assert diff(pinyon, timed(GEMM, 100), timed(GEMM, 105.5), "--fail-over", 5, code=1)["over_limit"]
    for text, says in (
        (table(ncu_rows(timed(GEMM, 1, 500)))[:-4], "cut off"),
        ("1\t2\tfile\n", "needs times"),
    ):
        pinyon.write("b", text)
        assert says in pinyon.run("diff", "a", "b", "--fail-over", 5, code=2).stderr


@pytest.mark.parametrize("timed_too", [[], [50]])
def test_a_row_without_a_time_is_neither_gain_nor_loss(pinyon, timed_too):
    known = timed(GEMM, 10) + timed(SCALE, 100, *timed_too)
    unknown = timed(GEMM, 20) + timed(SCALE, *timed_too) + [(SCALE, [("Duration", "fortnight", "5")])]
    for a, b, totals, pct in ((known, unknown, [10, 20], 100), (unknown, known, [20, 10], -50)):
        answer = diff(pinyon, a, b)
        assert ([answer[side]["total_us"] for side in "ab"], answer["delta_pct"]) == (totals, pct)
        assert (answer["counts"]["untimed"], answer["changed"][1]["delta_us"]) == (1, None)
        assert "count on neither: 1" in pinyon.run("diff", "a", "b").stdout
        assert "lack a time" in pinyon.run("diff", "a", "b", "--fail-over", 5, code=2).stderr


@pytest.mark.parametrize(
    "document",
    [
        {"results": [{"command": "k", "mean": 5e-6, "stddev": 0, "median": 5e-6, "times": [5e-6]}]},
        {
            "context": {},
            "benchmarks": [{"name": "k", "iterations": 1, "real_time": 5, "cpu_time": 5, "time_unit": "us"}],
        },
        {"k": {"duration_us": {"min": 5, "max": 5, "avg": 5}, "metrics": {}}},
        {"traceEvents": [{"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 0, "ts": 1, "dur": 5}]},
    ],
)
def test_json_with_colour_codes(pinyon, document):
    text = json.dumps(document, indent=2)
    coloured = re.sub(r'"[^"]*"|[][{}]', "\x1b[1;39m\\g<0>\x1b[0m", text)
    answer = digest(pinyon, "\x1b[32mdone\x1b[0m\n" + coloured)
    assert answer == digest(pinyon, text) and (answer["total_us"], warnings(answer)) == (5, {})


def test_diff_matches_a_kernel_across_profilers_but_not_across_template_arguments(pinyon):
    pinyon.write(
        "a", table(ncu_rows(timed("void f<64, 1>(const float *)", 10) + timed("g<1>()", 1) + timed("h", 2)))
    )
    rows = [
        ["void ns::f<(int)64, true>(float const*) [clone .kd]", 15000],
        ["g<2>()", 1000],
        ["void h<int>(int)", 3000],
    ]
    pinyon.write("b", table([["KernelName", "DurationNs"], *rows]))
    answer = pinyon.json("diff", "a", "b")
    assert [row["delta_us"] for row in answer["changed"]] == [5, 1]
    assert [r["name"] for r in answer["appeared"] + answer["vanished"]] == ["g<2>()", "g<1>()"]


def test_damaged_reports_never_crash(pinyon):
    generator = random.Random(7)
    for sample in (
        CLEAN.encode(),
        ncu_report([(GEMM, {"gpu__time_duration.sum": 5.0, "launch__grid_size": 9})] * 3),
    ):
        for _ in range(25):
            data = bytearray(sample[: generator.randrange(len(sample) // 2, len(sample) + 1)])
            for _ in range(3):
                data[generator.randrange(len(data))] = generator.randrange(256)
            (pinyon.folder / "r").write_bytes(data)
            result = pinyon.run("digest", "r", "--json", code=None)
            assert result.returncode == 2 or json.loads(result.stdout)["launches"] > 0


def run_checker(shared, tool, lists, *command):
    result = subprocess.run(
        [sys.executable, shared / "tools" / tool, *lists, "--", *command], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-2000:]


def test_the_corpus_of_real_reports(pinyon, shared):
    run_checker(shared, "corpus", sorted(shared.glob("corpus/*/expected.jsonl")), pinyon.program)


def test_perfdigests_recorded_answers(pinyon, shared):
    run_checker(shared, "conformance", [shared / "conformance/perfdigest/cases.jsonl"], pinyon.program, "mcp")


def test_a_gate_does_not_pass_a_run_that_lost_a_rank(pinyon):
    for side in "ab":
        for rank in (0, 1):
            Recording(rank).kernel("k", 0, 50).save(pinyon.folder / side / f"{rank}.pt.trace.json")
    pinyon.run("diff", "a", "b", "--fail-over", 5)
    pinyon.write("b/1.pt.trace.json", "")
    assert "too low" in pinyon.run("diff", "a", "b", "--fail-over", 5, code=2).stderr


def test_all_metrics_bring_the_profilers_own_findings(pinyon):
    header, row = ncu_rows(timed(SCALE, 10))
    rules = ["Rule Name", "Rule Type", "Rule Description", "Estimated Speedup Type", "Estimated Speedup"]
    said = [["Small", "OPT", "Pad it.", "local", 5], ["Fine", "INF", "All is well.", "", ""]]
    said.append(["Large", "OPT", "Coalesce it.", "global", 40])
    text = table([header + rules, row + [""] * 5, *([*row[:5], "", "", "", *rule] for rule in said)])
    assert digest(pinyon, text, "--metrics", "all")["kernels"][0]["profiler_findings"] == [
        {"title": "Large", "message": "Coalesce it.", "speedup_pct": 40},
        {"title": "Small", "message": "Pad it.", "local_speedup_pct": 5},
    ]
    assert "Coalesce it." in pinyon.run("digest", "report", "--metrics", "all").stdout


def test_a_server_sees_a_change_in_the_files_beside_a_report(pinyon):
    pinyon.write("9_kernel_trace.csv", "Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n1,k,1,3\n")
    params = {"name": "digest_report", "arguments": {"report_ref": "9_kernel_trace.csv"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([pinyon.program, "mcp"], cwd=pinyon.folder, **pipes) as server:
        for name in (None, "MI210", "MI250X"):
            if name:
                pinyon.write("9_agent_info.csv", f"Agent_Type,Name,Product_Name\nGPU,gfx90a,{name}\n")
            print(request, file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline())["result"]["content"][0]["text"]
            assert json.loads(answer)["device"] == name


def test_a_compilers_trace_may_name_a_function_kernel(pinyon):
    event = {
        "ph": "X",
        "pid": 1,
        "tid": 1,
        "ts": 0,
        "dur": 9,
        "name": "OptFunction",
        "args": {"detail": "kernel"},
    }
    assert digest(pinyon, json.dumps({"traceEvents": [event]}))["format"] == "clang-time-trace"
