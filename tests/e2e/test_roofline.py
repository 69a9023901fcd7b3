"""Rooflines and advice from reports, devices and measured peaks."""

import csv
import io
import json
from pathlib import Path

import pytest
from pytest import approx
from recording import Recording

OPS = "smsp__sass_thread_inst_executed_op_{}_pred_on.sum"
SM = "sm__throughput.avg.pct_of_peak_sustained_elapsed"
DRAM = "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"
MEMORY = "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"
OCCUPANCY = "sm__maximum_warps_per_active_cycle_pct"
ACHIEVED = "sm__warps_active.avg.pct_of_peak_sustained_active"
TENSOR = "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"
LANES = "smsp__thread_inst_executed_per_inst_executed.ratio"
H100 = "NVIDIA H100 80GB HBM3"


def ncu(pinyon, kernels, name="ncu.csv", device=H100):
    """Writes ncu's raw CSV for {kernel: {metric: value}}; a launch takes 1 ms unless it says otherwise."""
    rows = {
        kernel: {"gpu__time_duration.sum": 1e6, "device__attribute_display_name": device, **metrics}
        for kernel, metrics in kernels.items()
    }
    metrics = sorted({metric for row in rows.values() for metric in row})
    units = [
        "ns" if "duration" in m else "%" if "pct" in m else "byte" if "bytes" in m else "" for m in metrics
    ]
    text = io.StringIO()
    out = csv.writer(text, quoting=csv.QUOTE_ALL)
    out.writerows([["ID", "Process ID", "Kernel Name", *metrics], ["", "", "", *units]])
    out.writerows(
        [i, 1, kernel, *(row.get(m, "n/a") for m in metrics)] for i, (kernel, row) in enumerate(rows.items())
    )
    return str(pinyon.write(name, text.getvalue()))


def work(fmas, dram_bytes, kind="f"):
    return {
        OPS.format(kind + "add"): 0,
        OPS.format(kind + "mul"): 0,
        OPS.format(kind + "fma"): fmas,
        "dram__bytes.sum": dram_bytes,
    }


def findings(pinyon, path):
    return {
        f["rule"]: f
        for f in pinyon.call("suggest_optimizations", report_ref=str(path), top_n=100)["findings"]
    }


def test_counts_and_a_time_under_a_listed_device(pinyon):
    point = ["--flops", "98.94 GFLOP", "--bytes", "100MB", "--time", "200us"]
    (kernel,) = pinyon.json("roofline", "--device", "h100 sxm", "--precision", "bfloat16", *point)["kernels"]
    assert (kernel["bound"], kernel["roof_pct"], kernel["best_speedup"]) == ("bf16 matrix", 50, 2)
    assert "bf16 matrix: 989 TFLOP/s" in (pinyon.folder / "roofline.svg").read_text()
    # The same rate is far above the vector pipe's peak.
    assert "above its roof" in pinyon.run("roofline", "--device", "h100 sxm", *point).stdout
    (kernel,) = pinyon.call(
        "roofline", device="A100 40GB", flops=9.7e9, bytes=1, time=2e-3, precision="fp64", pipe="vector"
    )["kernels"]
    assert (kernel["bound"], kernel["roof_pct"]) == ("fp64", 50)


def test_a_device_must_be_named_unambiguously(pinyon):
    assert "H100 PCIe or H100 SXM" in pinyon.run("roofline", "--device", "H100", code=2).stderr
    assert "MI300X" in pinyon.run("roofline", "--device", "Voodoo", code=2).stderr
    assert "H200 SXM" in pinyon.json("roofline", "--list-devices")["devices"]


def test_users_add_and_override_devices(pinyon):
    path = pinyon.write(
        "config/pinyon/devices.yaml",
        "devices:\n"
        "  - name: Mine\n    reported_as: Odd GPU\n"
        "    figures: [{source: lab, vector_tflops: {fp32: 4}, gb_per_s: {dram: 100}}]\n"
        "  - {name: T4, figures: [{source: lab, gb_per_s: {dram: 250}}]}\n",
    )
    env = {"XDG_CONFIG_HOME": str(pinyon.folder / "config")}
    report = ncu(pinyon, {"k": work(1e9, 1e6)}, device="Odd GPU")
    assert pinyon.json("roofline", report, env=env)["kernels"][0]["roof_pct"] == 50
    assert "No peaks are known for 'Odd GPU'" in pinyon.run("roofline", report, code=1).stdout
    roofs = {roof["name"]: roof for roof in pinyon.json("roofline", "--device", "T4", env=env)["roofs"]}
    assert roofs["DRAM"]["byte_per_second"] == 250e9 and roofs["fp32"]["flop_per_second"] == 8.1e12
    path.write_text("devices:\n  - name: X\n    figures: [{source: lab, vector_tflops: {fp33: 4}}]\n")
    assert (
        "devices.yaml:3: unknown key 'fp33'"
        in pinyon.run("roofline", "--device", "X", env=env, code=2).stderr
    )


def test_each_kernel_meets_the_roof_of_its_precision(pinyon):
    report = ncu(
        pinyon, {"stream": work(1e6, 1.3735e9), "single": work(1e10, 1e6), "double": work(1e10, 1e6, "d")}
    )
    kernels = {k["name"]: k for k in pinyon.json("roofline", report)["kernels"]}
    assert kernels["stream"]["summary"] == "bound by DRAM at 41% of its roof; at best 2.44 times faster"
    assert (kernels["single"]["bound"], kernels["single"]["roof_pct"]) == (
        "fp32",
        approx(100 * 20 / 66.9, rel=1e-3),
    )
    assert (kernels["double"]["bound"], kernels["double"]["roof_pct"]) == (
        "fp64",
        approx(100 * 20 / 33.5, rel=1e-3),
    )


def test_missing_counters_give_the_command_that_collects_them(pinyon):
    answer = pinyon.json("roofline", ncu(pinyon, {"k": {SM: 50}}), code=1)
    assert answer["kernels"][0]["roof_pct"] is None and answer["collect"].startswith("ncu ")
    assert not (pinyon.folder / "roofline.svg").exists()
    # Where tensor cores did the work, the counted rest must not pass for all of it.
    answer = pinyon.json("roofline", ncu(pinyon, {"k": {**work(1e3, 1e9), TENSOR: 70}}))
    assert (
        answer["kernels"][0]["flops"] is None
        and answer["kernels"][0]["bound"] is None
        and "collect" in answer
    )


def test_arrows_lead_from_before_to_after(pinyon):
    before = ncu(pinyon, {"naive": work(1e9, 2e9)}, "before.csv")
    after = ncu(pinyon, {"tiled": {**work(1e9, 1e8), "gpu__time_duration.sum": 1e5}}, "after.csv")
    assert "1.00 ms -> 100 us" in pinyon.run("roofline", before, after).stdout
    assert ">Before<" in (pinyon.folder / "roofline.svg").read_text()
    answer = pinyon.call("roofline", report_ref=after, before_ref=before, include_svg=True)
    assert answer["kernels"][0]["before"]["intensity"] == 1 and answer["kernels"][0]["intensity"] == 20
    assert ">Before<" in answer["svg"]


def trace(pinyon):
    """A 4096-cubed bf16 product of 200 us, a wait for the host, and a collective that nothing hides."""

    def event(category, name, start, duration, on_gpu=False, **args):
        return {
            "ph": "X",
            "cat": category,
            "name": name,
            "ts": start,
            "dur": duration,
            "pid": 0 if on_gpu else 9,
            "tid": 7 if on_gpu else 9,
            "args": args,
        }

    inputs = {"Input Dims": [[4096, 4096], [4096, 4096]], "Input type": ["c10::BFloat16"] * 2}
    events = [
        event("cpu_op", "aten::mm", 0, 20, **inputs),
        event("cuda_runtime", "cudaLaunchKernel", 5, 5, correlation=1),
        event("kernel", "gemm", 10, 200, True, correlation=1, stream=7, device=0),
        event("cpu_op", "tokenize", 30, 660),
        event("cuda_runtime", "cudaLaunchKernel", 708, 2, correlation=2),
        event("kernel", "ncclDevKernel_AllReduce", 710, 300, True, correlation=2, stream=7, device=0),
    ]
    return pinyon.write(
        "trace.json", json.dumps({"deviceProperties": [{"id": 0, "name": H100}], "traceEvents": events})
    )


def test_a_trace_with_shapes(pinyon):
    path = trace(pinyon)
    (kernel,) = pinyon.json("roofline", path)["kernels"]
    assert (kernel["flops"], kernel["bytes"], kernel["bound"]) == (2 * 4096**3, 6 * 4096**2, "bf16 matrix")
    assert kernel["roof_pct"] == approx(100 * 2 * 4096**3 / 200e-6 / 989.4e12, rel=1e-3)
    found = findings(pinyon, path)
    assert list(found) == ["host_stalls", "exposed_communication", "compute_bound"]
    assert (
        found["host_stalls"]["stake_us"] == approx(500, rel=0.01)
        and "tokenize" in found["host_stalls"]["message"]
    )
    assert found["exposed_communication"]["best_speedup"] == approx(1 / 0.7, rel=0.01)


def test_a_trace_says_what_its_rows_leave_out(pinyon):
    recording = Recording().op("aten::mm", 0, 9, [[8, 4], [4, 2]]).kernel("gemm", 5, 10, at=1)
    recording.op("aten::convolution", 20, 9, [[2, 3, 8, 8], [4, 3, 3, 3]]).kernel("conv", 25, 30, at=21)
    path = pinyon.write("t.json", recording.op("aten::relu", 60, 5).text()[:-20])
    answer = pinyon.json("roofline", path, "--device", "T4")
    assert answer["covered_pct"] == 25 and len(answer["warnings"]) == 2
    text = pinyon.run("roofline", path, "--device", "T4").stdout
    assert "cover 25%" in text and "FLOPs of 1 of its calls" in text


def test_without_a_compute_roof_there_is_no_best_speedup(pinyon):
    point = {"precision": "int8", "flops": 1e12, "bytes": 1e8, "time": "1ms"}
    (known,) = pinyon.call("roofline", device="H100 SXM", **point)["kernels"]
    assert (known["bound"], known["best_speedup"]) == ("int8 matrix", 1.98)
    (unknown,) = pinyon.call("roofline", device="V100 SXM", **point)["kernels"]
    assert unknown["best_speedup"] is None and unknown["summary"] == "at 11% of the DRAM peak"


def test_an_mi250x_is_said_to_be_one_die(pinyon):
    assert pinyon.json("roofline", "--device", "MI250X")["device"] == "MI250X (one GCD)"


def own_device(pinyon, figures):
    text = f"devices: [{{name: Odd GPU, figures: [{{source: lab, {figures}}}]}}]"
    return {"PINYON_DEVICES": str(pinyon.write("devices.yaml", text))}


def test_a_plot_has_slopes_alone_or_a_reason_for_its_absence(pinyon):
    env = own_device(pinyon, "gb_per_s: {dram: 100}")
    pinyon.run("roofline", ncu(pinyon, {"k": work(1e9, 1e6)}, device="Odd GPU"), "-o", "a.svg", env=env)
    assert "no compute peak is known" in (pinyon.folder / "a.svg").read_text()
    path = ncu(pinyon, {"k": {"dram__bytes.sum": 1e6}}, device="Odd GPU")
    assert "No plot was written: a point needs" in pinyon.run("roofline", path, "-o", "b.svg", env=env).stdout
    assert "No plot" not in pinyon.run("roofline", path, "-o", "-", env=env).stdout
    assert "No plot" in pinyon.call("roofline", report_ref=path, output="b.svg")["warnings"][-1]
    assert not (pinyon.folder / "b.svg").exists()


def test_a_level_far_above_its_peak_is_not_the_bound(pinyon):
    env = own_device(pinyon, "vector_tflops: {fp32: 4}, gb_per_s: {l2: 200, dram: 100}")
    path = ncu(pinyon, {"k": {**work(1e6, 5e7), "lts__t_bytes.sum": 3e8}}, device="Odd GPU")
    (kernel,) = pinyon.json("roofline", path, env=env)["kernels"]
    assert (kernel["bound"], kernel["roof_pct"], kernel["above_roof"]) == ("DRAM", 50, False)
    assert "L2 bytes would be 150%" in kernel["notes"][0]


def test_pinyons_own_report(pinyon):
    def entry(name, verdict, microseconds, **more):
        return {
            "id": name,
            "verdict": verdict,
            "time_us": {"median": microseconds},
            "flops": 1e9,
            "bytes": 1.675e9,
            "precision": "float32",
            "device": H100,
            **more,
        }

    spills = [{"name": "k", "registers": 255, "spill_bytes": 96}]
    judgement = [
        entry("ref.cu", "correct", 4000),
        entry("cheat.cu", "wrong", 1),
        entry("new.cu", "correct", 1000, resources=spills),
    ]
    path = pinyon.write("compare_report.json", json.dumps({"mode": "compare", "judgement": judgement}))
    reference, new = pinyon.json("roofline", path)["kernels"]
    assert (reference["roof_pct"], new["roof_pct"], new["before"]["roof_pct"]) == (12.5, 50, 12.5)
    answer = pinyon.call("suggest_optimizations", analysis_result=path.read_text())
    assert [(f["rule"], f["kernel"], f["best_speedup"]) for f in answer["findings"]] == [
        ("spills", "new.cu", 2),
        ("dram_bound", "new.cu", 2),
    ]
    assert [b["type"] for b in answer["bottlenecks"]] == ["spills", "dram_bound"]


def test_this_machine_is_measured_once(pinyon):
    env = {"PINYON_CACHE_DIR": str(pinyon.folder / "cache")}
    quick = pinyon.json("roofline", "--device", "cpu", env=env)
    assert quick["quick"] and pinyon.json("roofline", "--device", "cpu", env=env) == quick
    full = pinyon.json("roofline", "--measure", env=env)
    assert full["roofs"] != quick["roofs"]
    assert {"fp32", "fp64", "DRAM"} <= {roof["name"] for roof in full["one_core_roofs"]}
    assert pinyon.json("roofline", "--device", "cpu", env=env)["roofs"] == full["roofs"]
    one = pinyon.json(
        "roofline", "--device", "cpu", "--threads", 1, "--flops", 1e6, "--bytes", "4GB", "--time", 1, env=env
    )
    assert one["kernels"][0]["bound"] == "DRAM" and one["roofs"][-1] == full["one_core_roofs"][-1]
    (cached,) = (pinyon.folder / "cache/peaks").iterdir()
    cached.write_text(cached.read_text()[:100])
    assert pinyon.json("roofline", "--device", "cpu", env=env)["quick"]


IDLE = {SM: 20, DRAM: 10, MEMORY: 10}
LIMITS = {f"launch__occupancy_limit_{name}": 16 for name in ("registers", "shared_mem", "warps", "blocks")}
SECTORS = "l1tex__t_sectors_pipe_lsu_mem_{}_op_{}.sum"


@pytest.mark.parametrize(
    ("metrics", "rule", "speedup", "words"),
    [
        ({SM: 20, DRAM: 80, MEMORY: 80}, "dram_bound", 1.25, "80%"),
        ({SM: 80, DRAM: 5, MEMORY: 80}, "cache_bound", 1.25, "L1"),
        ({SM: 80, DRAM: 5, MEMORY: 30}, "compute_bound", 1.25, "80%"),
        (IDLE, "latency_bound", 5, "20% busy"),
        (
            {**IDLE, **LIMITS, OCCUPANCY: 25, "launch__occupancy_limit_registers": 2},
            "low_occupancy",
            4,
            "by registers,",
        ),
        (
            {**IDLE, **LIMITS, OCCUPANCY: 25, "launch__occupancy_limit_shared_mem": 2},
            "low_occupancy",
            4,
            "by shared memory,",
        ),
        (
            {**IDLE, OCCUPANCY: 100, ACHIEVED: 50, "launch__waves_per_multiprocessor": 9},
            "uneven_occupancy",
            2,
            "50%",
        ),
        ({SECTORS.format(m, o): 5 for m in ("global", "local") for o in ("ld", "st")}, "spills", 2, "50%"),
        (
            {"memory_l2_theoretical_sectors_global": 800, "memory_l2_theoretical_sectors_global_ideal": 100},
            "uncoalesced_access",
            8,
            "12%",
        ),
        (
            {"memory_l1_wavefronts_shared": 400, "memory_l1_wavefronts_shared_ideal": 100},
            "bank_conflicts",
            4,
            "75%",
        ),
        ({LANES: 8}, "divergence", 4, "25%"),
        ({**work(3e10, 1e6), TENSOR: 0}, "idle_tensor_cores", 16.5, "fp32"),
        ({"launch__grid_size": 33, "launch__sm_count": 132}, "small_grid", 4, "grid of 33"),
        (
            {**LIMITS, "launch__grid_size": 2640, "launch__waves_per_multiprocessor": 1.25},
            "tail_wave",
            1.6,
            "2640 blocks",
        ),
    ],
)
def test_each_rule_gives_its_values_and_its_ceiling(pinyon, metrics, rule, speedup, words):
    finding = findings(pinyon, ncu(pinyon, {"k": metrics}))[rule]
    assert finding["best_speedup"] == speedup and words in finding["message"]
    assert finding["stake_us"] == approx(1000 * (1 - 1 / speedup), rel=0.01)
    assert finding["evidence"] and finding["try"]


@pytest.mark.parametrize(
    "metrics", [{}, {SM: 20}, {DRAM: 10}, {OCCUPANCY: 25}, {LANES: 32}, {"launch__grid_size": 1}]
)
def test_a_missing_or_healthy_metric_fires_no_rule(pinyon, metrics):
    assert findings(pinyon, ncu(pinyon, {"k": metrics})) == {}


def test_findings_rank_by_time_at_stake_and_reach_the_digest(pinyon):
    path = ncu(
        pinyon,
        {
            "long": {DRAM: 70, "gpu__time_duration.sum": 1e7},
            "short": {LANES: 1},
            "longest": {DRAM: 99, "gpu__time_duration.sum": 2e7},
        },
    )
    answer = pinyon.call("suggest_optimizations", report_ref=path)
    assert [f["kernel"] for f in answer["findings"]] == ["long", "short", "longest"]
    assert [f["rule"] for f in pinyon.json("digest", path)["findings"]] == ["dram_bound", "divergence"]
    assert "Try: Move fewer bytes" in pinyon.run("digest", path).stdout


def test_many_short_launches(pinyon):
    path = ncu(pinyon, {f"k{i}": {"gpu__time_duration.sum": 1e5 if i == 0 else 4e3} for i in range(26)})
    assert findings(pinyon, path)["launch_overhead"]["best_speedup"] == 2


def test_advice_for_a_cpu(pinyon):
    counters = {
        "cycles": 4e9,
        "instructions": 2e9,
        "branches": 1e8,
        "branch-misses": 1e7,
        "LLC-loads": 1e7,
        "LLC-load-misses": 6e6,
    }
    lines = [
        json.dumps({"counter-value": f"{value:f}", "unit": "", "event": event})
        for event, value in counters.items()
    ]
    assert set(findings(pinyon, pinyon.write("perf.json", "\n".join(lines) + "\n"))) == {
        "cache_misses",
        "branch_misses",
    }


def magpie(pinyon, summary, durations=(), state="SUCCESS"):
    kernels = [
        {"kernel_name": "k", "dispatch_count": 1, "duration_ns": {"avg": ns, "total": ns}} for ns in durations
    ]
    result = {
        "kernel_id": "gemm",
        "score": 1.0,
        "performance_state": state,
        "performance_result": {"summary": summary, "kernels": kernels},
    }
    return pinyon.call(
        "suggest_optimizations", code=int(state != "SUCCESS"), analysis_result=json.dumps(result)
    )


def test_magpies_five_rules(pinyon):
    values = {"MFMA_Util": 5, "MFMA_FLOPs_BF16": 10, "VALU_Util": 60, "VMEM_Util": 75}
    summary = {name: {"value": value} for name, value in values.items()} | {
        "Active CUs": {"value": 20, "pct_of_peak": 20}
    }
    answer = magpie(pinyon, summary, [5000, 9000, 50000])
    assert (answer["kernel_id"], answer["overall_score"]) == ("gemm", 1.0)
    assert [(b["type"], b["severity"]) for b in answer["bottlenecks"]] == [
        ("low_cu_occupancy", "high"),
        ("low_mfma_utilization", "medium"),
        ("memory_bound", "high"),
        ("kernel_launch_overhead", "medium"),
    ]
    assert [s["category"] for s in answer["suggestions"]] == [
        "parallelism",
        "matrix_ops",
        "memory",
        "vectorization",
        "fusion",
    ]
    assert answer["summary"] == {"total_bottlenecks": 4, "total_suggestions": 5, "high_impact_suggestions": 3}
    assert (
        magpie(pinyon, {"VALU_Util": {"value": 50}, "VMEM_Util": {"value": 70}}, [5000, 50000])["suggestions"]
        == []
    )
    refusal = magpie(pinyon, summary, state="FAILED")
    assert "FAILED" in refusal["error"] and "SUCCESS" in refusal["reason"]


def test_magpies_ncu_summary_gets_advice_too(pinyon):
    answer = magpie(pinyon, {SM: {"value": 10, "unit": "%"}, DRAM: {"value": 90, "unit": "%"}})
    assert [b["type"] for b in answer["bottlenecks"]] == ["dram_bound"]


def test_the_worked_example_of_a_real_amd_workload(pinyon, shared):
    answer = pinyon.json("roofline", shared / "corpus/amd/omniperf1_mi200")
    (kernel,) = answer["kernels"]
    assert (kernel["flops"], kernel["bytes"]) == (274_759_680, 1_887_744)
    assert kernel["intensity"] == approx(145.55, abs=0.01) and kernel["pct_of_peak"]["fp32"] == approx(
        3.5, abs=0.01
    )
    assert {"L1", "L2", "DRAM"} <= {roof["name"] for roof in answer["roofs"]}


def test_a_dram_peak_that_a_kernel_beats_is_not_used(pinyon):
    peak = {"device__attribute_memory_clock_rate": 5e6, "device__attribute_global_memory_bus_width": 80}
    kernels = {"fast": {**peak, **work(1, 2e8), DRAM: 200}, "slow": {**peak, **work(1, 7e7), DRAM: 70}}
    path = ncu(pinyon, kernels, device="Odd GPU")
    assert "own DRAM peak of 100 GB/s" in " ".join(pinyon.json("roofline", path, code=1)["warnings"])
    assert findings(pinyon, path) == {}


def test_a_busy_pipe_bounds_a_kernel_without_the_summary_section(pinyon):
    path = ncu(pinyon, {"k": {"sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed": 80}})
    assert findings(pinyon, path)["compute_bound"]["best_speedup"] == 1.25


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("ncu-2020.3-scan.ncu-rep", {"latency_bound"}),
        ("ncu-2021.2-selfjoin.ncu-rep", {"divergence", "uncoalesced_access"}),
        (
            "ncu-2022.4-julia.ncu-rep",
            {"dram_bound", "latency_bound", "low_occupancy", "uneven_occupancy", "spills"},
        ),
        ("ncu-2024.2-gemm.ncu-rep", {"compute_bound", "idle_tensor_cores"}),
        ("ncu-2024.3-hyperspec.ncu-rep", {"latency_bound"}),
        ("ncu-2025.2-kokkos.ncu-rep", {"cache_bound"}),
        ("ncu-zstd-divergence.ncu-repz", {"small_grid"}),
    ],
)
def test_the_findings_that_the_docs_set_beside_nsight_computes(pinyon, shared, name, rules):
    assert set(findings(pinyon, shared / "corpus/nvidia" / name)) == rules


def test_from_a_real_verdict_to_its_roofline_and_advice(pinyon):
    example = Path(__file__).resolve().parents[2] / "examples/softmax"
    report = pinyon.json("compare", example / "reference.cpp", example / "vectorised.cpp")
    (path,) = pinyon.folder.glob("**/compare_report.json")
    candidate = pinyon.json("roofline", path)["kernels"][1]
    roof = report["judgement"][1]["roof"]
    assert (candidate["bound"], candidate["roof_pct"]) == (roof["bound"], approx(roof["share_pct"], rel=0.02))
    (finding,) = pinyon.call("suggest_optimizations", analysis_result=json.dumps(report))["findings"]
    assert finding["kernel"] == candidate["name"] and finding["best_speedup"] == approx(
        candidate["best_speedup"], rel=0.02
    )


def test_a_product_is_known_by_its_name_in_an_anonymous_namespace(pinyon):
    metrics = {TENSOR: 0, SM: 70}
    rules = [
        {rule: finding["message"] for rule, finding in findings(pinyon, ncu(pinyon, {name: metrics})).items()}
        for name in ("gemm(float*)", "(anonymous namespace)::gemm(float*)", "add(gemm_args*)")
    ]
    assert rules[0] == rules[1] != rules[2]


def test_a_stall_that_all_ranks_share_is_named(pinyon):
    for rank in range(8):
        recording = Recording(rank).kernel("k", 10, 10, at=0).mark("load_batch", 20, 5000)
        recording.kernel("k", 5030, 10, at=5025).save(pinyon.folder / f"run/{rank}.json")
    assert "longest in load_batch" in findings(pinyon, "run")["host_stalls"]["message"]
