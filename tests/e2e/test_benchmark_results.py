"""The benchmark tools, comparing runs, and reading other clients' result files."""

import json

import pytest

SHORT = {"concurrency": 2, "input_len": 20, "output_len": 4}


def stored(pinyon, name, rate, ttft=100, kernels=(), **more):
    """A workspace as Magpie leaves it."""
    latency = {"mean_ms": ttft, "median_ms": ttft, "p99_ms": 2 * ttft, "std_ms": 30}
    report = {
        "success": True,
        "framework": "vllm",
        "model": "m",
        "throughput": {
            "output_throughput": rate,
            "request_throughput": rate / 100,
            "completed_requests": 100,
        },
        "latency": {"ttft": latency, "e2el": latency, "tpot": dict.fromkeys(latency, 0)},
        "kernel_summary": [{"name": kernel, "time_ms": ms, "calls": 10} for kernel, ms in kernels],
        "top_bottlenecks": [kernel for kernel, _ in kernels],
        "errors": [],
        **more,
    }
    return str(pinyon.write(f"results/{name}/benchmark_report.json", json.dumps(report)).parent)


def test_the_tool_runs_lists_and_reads(pinyon, servers):
    arguments = {"framework": "vllm", "model": "m", "run_mode": "local", "gpu_arch": "cpu", **SHORT}
    answer = pinyon.call("benchmark", env=servers.env(), extra_envs={"num_prompts": 4}, **arguments)
    assert answer["throughput"]["completed_requests"] == 4 and "Throughput" in answer["summary_text"]
    assert answer["top_bottlenecks"] == ["gemm", "attention"] and len(json.dumps(answer)) < 8000
    stored(pinyon, "benchmark_vllm_20200101_000000", 1)
    stored(pinyon, "benchmark_atom_20210101_000000", 1)
    pinyon.write("results/benchmark_sglang_20190101_000000/benchmark_report.json", "{")
    runs = pinyon.call("list_benchmark_results")["runs"]
    assert [run["framework"] for run in runs] == ["vllm", "atom", "vllm", "sglang"]
    assert runs[0]["has_torch_trace"] and runs[0]["config"]["envs"]["CONC"] == 2 and "report_error" in runs[3]
    result = pinyon.call("get_benchmark_result", workspace_dir=runs[0]["workspace"], include_raw_result=True)
    assert result["raw_inferencex_result"]["completed"] == 4 and len(result["torch_trace_files"]) == 2
    assert pinyon.call("benchmark", code=2, framework="x", model="m")["framework"] == "x"


def test_a_handle_is_polled_and_cancelled(pinyon, servers):
    url = servers.start()
    handle = pinyon.call("benchmark", url=url, num_prompts=5000, wait_seconds=0, **SHORT)["workspace_dir"]
    servers.wait_for_completions(10)
    polled = pinyon.call("get_benchmark_result", workspace_dir=handle)
    assert polled["status"] == "running" and "measuring" in polled["progress"]
    cancelled = pinyon.call("cancel_benchmark", workspace_dir=handle)
    assert cancelled["interrupted"] and cancelled["throughput"]["completed_requests"] > 0
    handle = pinyon.call("benchmark", url=url, num_prompts=2, wait_seconds=0, **SHORT)["workspace_dir"]
    assert pinyon.call("get_benchmark_result", workspace_dir=handle, wait_seconds=60)["success"]


def test_images(pinyon):
    assert pinyon.call("list_benchmark_images", framework="atom")["details"] == {
        "atom": {
            "gfx942": {"image": "rocm/atom:latest", "runner_type": "mi300x"},
            "gfx950": {"image": "rocm/atom:latest", "runner_type": "mi355x"},
        }
    }
    assert pinyon.call("list_benchmark_images", framework="other")["images"] == {"other": {}}


def test_comparison_tells_change_from_noise(pinyon):
    base = stored(pinyon, "a", 1000, kernels=[("gemm", 50), ("norm", 5), ("old", 2)])
    near = stored(pinyon, "b", 1030, ttft=103)
    far = stored(pinyon, "c", 1200, ttft=80, kernels=[("gemm", 30), ("norm", 5), ("new", 1)], model="other")
    answer = pinyon.call("compare_benchmark_reports", workspace_dirs=[base, near, far])
    same, faster = answer["comparisons"]
    assert same["metrics"]["output_throughput"]["exceeds_noise"] is False and same["kernels"] is None
    assert faster["summary"] == "c against a: throughput +20.0% (better), TTFT -20.0% (better)."
    assert [(row["name"], row["delta_ms"]) for row in faster["kernels"]["changed"]] == [
        ("gemm", -20),
        ("old", -2),
        ("new", 1),
    ]
    assert "c had another load: model" in answer["warnings"][0]
    assert "gemm" in pinyon.run("benchmark", "--compare", base, far).stdout


def test_repeats_give_the_noise(pinyon):
    rates = [1000, 1001, 999, 1010, 1011, 1009]
    runs = [stored(pinyon, f"run{place}", rate) for place, rate in enumerate(rates)]
    (change,) = pinyon.json("benchmark", "--compare", *runs, "--labels", *"aaabbb")["comparisons"]
    assert change["noise_from"] == "repeated runs" and change["metrics"]["output_throughput"]["exceeds_noise"]


@pytest.mark.parametrize(
    ("rate", "ttft", "later_ttft", "real"),
    [(1015, 100, 101.5, False), (1030, 100, 103, True), (1015, 10, 10.9, False), (1030, 10, 11.1, True)],
)
def test_compare_and_diff_agree_on_what_single_runs_can_show(pinyon, rate, ttft, later_ttft, real):
    steady = {"client": {}, "noise": {"batches": 10, "output_throughput": 0.01, "ttft_mean_ms": 0.001}}
    runs = stored(pinyon, "a", 1000, ttft, **steady), stored(pinyon, "b", rate, later_ttft, **steady)
    metrics = pinyon.json("benchmark", "--compare", *runs)["comparisons"][0]["metrics"]
    assert [metrics[name]["exceeds_noise"] for name in ("output_throughput", "ttft_mean_ms")] == [real, real]
    rows = {row["name"]: row["exceeds_noise"] for row in pinyon.json("diff", *runs)["changed"]}
    assert [rows["1 / output throughput"], rows["ttft"]] == [real, real]


def test_measured_runs_are_compared_and_diffed(pinyon, servers):
    quick, slow = (
        servers.load("--num-prompts", 10, "--warmup", 0, ttft=s)["workspace_dir"] for s in (0.001, 0.3)
    )
    (change,) = pinyon.json("benchmark", "--compare", quick, slow)["comparisons"]
    assert (
        change["metrics"]["ttft_mean_ms"]["exceeds_noise"] and not change["metrics"]["ttft_mean_ms"]["better"]
    )
    assert pinyon.json("diff", quick, slow, "--fail-over", 50, code=1)["over_limit"]


def rows_of(digest):
    return {row["name"]: row for row in digest["kernels"]}


def test_appended_results(pinyon):
    runs = [
        {
            "max_concurrency": n,
            "completed": 9,
            "num_prompts": 10,
            "output_throughput": 50 * n,
            "mean_ttft_ms": n,
        }
        for n in (1, 4)
    ]
    pinyon.write("runs.jsonl", "".join(json.dumps(run) + "\n" for run in runs))
    digest = pinyon.json("digest", "runs.jsonl")
    assert rows_of(digest)["concurrency 4: 1 / output throughput"]["total_us"] == 5000
    assert digest["total_us"] is None and digest["warnings"][0]["count"] == 2


@pytest.mark.parametrize(
    ("name", "ttft_us", "rate"),
    [
        ("vllm_serve.json", 227456.85, 8706.43),
        ("inferencex_sglang_client.json", 689148.85, 126.04),
        ("inferencex_aggregate.json", 1816827.57, 140.565),
    ],
)
def test_other_clients_results(pinyon, shared, name, ttft_us, rate):
    rows = rows_of(pinyon.json("digest", shared / "corpus/other" / name))
    assert rows["ttft"]["median_us"] == pytest.approx(ttft_us, rel=1e-4)
    assert rows["1 / output throughput"]["metrics"]["output_throughput"] == pytest.approx(rate, rel=1e-4)
    diff = pinyon.json("diff", shared / "corpus/other/vllm_serve.json", shared / "corpus/other" / name)
    assert diff["counts"]["matched"] == 4
