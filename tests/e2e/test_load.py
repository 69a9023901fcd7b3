"""The load generator, on scripted servers. A busy machine adds to a delay, so times get lower bounds."""

import json
import signal
import statistics
import subprocess
from pathlib import Path

import pytest
from conftest import firm_warnings
from servers import SHORT, free_port, records


def test_figures_follow_from_the_records(servers):
    report = servers.load("--output-len", 6, "--num-prompts", 8, ttft=0.05, gap=0.01, tokens_per_chunk=2)
    rows, totals, latency = records(report), report["throughput"], report["latency"]
    assert report["success"] and report["model"] == "scripted"
    assert (totals["completed_requests"], totals["total_input_tokens"], totals["total_output_tokens"]) == (
        8,
        160,
        48,
    )
    assert totals["output_throughput"] == pytest.approx(48 / totals["duration_seconds"])
    assert totals["total_token_throughput"] == pytest.approx(208 / totals["duration_seconds"])
    assert (latency["itl"]["count"], len(servers.completions())) == (16, 8 + 4)
    for row in rows:
        assert row["chunks"] == 3 and row["ttft_ms"] >= 50 and row["e2el_ms"] >= 70
        assert row["tpot_ms"] == pytest.approx((row["e2el_ms"] - row["ttft_ms"]) / 5, abs=1e-4)
    ttfts = [row["ttft_ms"] for row in rows]
    assert latency["ttft"]["std_ms"] == pytest.approx(statistics.pstdev(ttfts), abs=1e-4)
    assert latency["ttft"]["p99_ms"] == pytest.approx(
        statistics.quantiles(ttfts, n=100, method="inclusive")[98]
    )
    assert sum(report["histograms"]["ttft"]["counts"]) == sum(report["timeline"]["completed"]) == 8
    assert max(report["timeline"]["in_flight"]) <= 2
    body = servers.completions()[-1]["body"]
    assert (
        body["ignore_eos"] and body["stream_options"] == {"include_usage": True} and body["temperature"] == 0
    )


@pytest.mark.parametrize(
    ("words", "script", "endpoint"),
    [
        ([], {"ids": False}, "completions"),
        (["--endpoint", "chat"], {}, "chat"),
        (["--endpoint", "chat"], {"letters": True}, "chat"),
        ([], {"routes": ["/v1/chat/completions"]}, "chat"),
    ],
)
def test_text_prompts_have_the_exact_length(servers, words, script, endpoint):
    report = servers.load("--num-prompts", 4, "--input-len", 45, *words, **script)
    assert (report["load"]["endpoint"], report["load"]["prompts"]) == (endpoint, "text")
    assert [row["input_tokens"] for row in records(report)] == [45] * 4
    assert report["latency"]["ttft"]["min_ms"] >= 20, "a chat's opening role is no token"


def test_lengths_follow_the_seed_but_no_prompt_is_sent_twice(pinyon, servers):
    words = ["benchmark", "--url", servers.start(ttft=0) + "/v1/", *SHORT, "--range-ratio", 0.5]
    first, second = ([row["input_tokens"] for row in records(pinyon.json(*words))] for _ in range(2))
    assert first == second and 10 <= min(first) < max(first) <= 20
    prompts = [tuple(note["body"]["prompt"]) for note in servers.completions()]
    assert len(set(prompts)) == len(prompts) == 48


def test_prompts_from_a_file(pinyon, servers):
    lines = [{"prompt": 'say "hi" now', "max_tokens": 3}, {"messages": [{"role": "user", "content": "a b"}]}]
    (pinyon.folder / "p.jsonl").write_text("\r\n\r\n".join(map(json.dumps, lines)), encoding="utf-8-sig")
    report = servers.load("--dataset", "p.jsonl", "--extra-body", '{"top_k": 5, "ignore_eos": null}')
    assert [(row["input_tokens"], row["output_tokens"]) for row in records(report)] == [(10, 3), (9, 4)]
    assert (
        servers.completions()[-1]["body"]["top_k"] == 5
        and "ignore_eos" not in servers.completions()[-1]["body"]
    )
    pinyon.write("bad.jsonl", '{"prompt": "a"}\n{"question": "b"}\n')
    refused = pinyon.run("benchmark", "--url", servers.start(), "--dataset", "bad.jsonl", code=1)
    assert "bad.jsonl:2: there is no prompt" in refused.stderr


def test_time_queued_in_the_client_counts(servers):
    report = servers.load("--request-rate", 1000, "--concurrency", 1, "--num-prompts", 8, "--warmup", 0)
    last = records(report)[-1]
    assert last["due_s"] < 0.05 and last["queued_ms"] > 100 and last["ttft_ms"] >= last["queued_ms"] + 20
    assert any("queued in the client" in warning for warning in report["warnings"])


def test_poisson_arrivals_have_no_cap(pinyon, servers):
    words = ["--request-rate", 2000, "--num-prompts", 400, "--output-len", 1, "--input-len", 4, "--warmup", 0]
    report = pinyon.json("benchmark", "--url", servers.start(ttft=0.3), *words)
    due = [row["due_s"] for row in records(report)]
    gaps = [b - a for a, b in zip(due, due[1:], strict=False)]
    assert statistics.mean(gaps) == pytest.approx(1 / 2000, rel=0.15) == statistics.pstdev(gaps)
    assert report["load"]["concurrency"] is None and max(report["timeline"]["in_flight"]) > 32
    assert report["latency"]["tpot"]["mean_ms"] is None


def test_failures_are_counted_by_cause(servers):
    faults = [None, "split", 429, 500, "broken", "error", "drop", "end", "json", "stall"]
    words = ["--num-prompts", 20, "--concurrency", 20, "--warmup", 0, "--stall-timeout", 2]
    report = servers.load(*words, "--goodput", "e2el:600000", code=1, faults=faults)
    causes = ["http_429", "http_500", "broken_event", "error_event"]
    causes += ["connection_lost", "cut_off", "not_a_stream", "stalled"]
    assert {each["cause"]: each["count"] for each in report["requests"]["failures"]} == dict.fromkeys(
        causes, 2
    )
    assert (report["requests"]["failed"], report["throughput"]["total_output_tokens"]) == (16, 16)
    assert report["goodput"]["good_pct"] == 20 and "16 of 20 requests failed" in report["errors"][0]


def test_a_few_failures_are_a_warning(servers):
    report = servers.load("--num-prompts", 20, "--warmup", 0, faults=[500] + [None] * 19, ttft=0)
    assert report["success"] and "1 of 20 requests failed: 1 http_500" in firm_warnings(report)[0]


@pytest.mark.parametrize(
    ("fault", "words"), [(429, []), ("stall", ["--timeout", 1]), ("stall", ["--stall-timeout", 0.2])]
)
def test_a_server_that_answers_nothing(servers, fault, words):
    report = servers.load(*words, code=1, faults=[fault], fault_probes=True)
    assert report["throughput"] is None and report["latency"] is None and report["requests"]["failed"] > 0


def test_no_server(pinyon):
    report = pinyon.json("benchmark", "--url", f"127.0.0.1:{free_port()}", "-m", "x", *SHORT, code=1)
    assert report["requests"]["failures"][0]["cause"] == "no_connection"


def test_missing_usage_is_said(servers):
    report = servers.load("--num-prompts", 2, "--endpoint", "chat", no_usage=True)
    assert report["throughput"]["total_input_tokens"] is None and "no usage" in firm_warnings(report)[0]


def test_ctrl_c_keeps_what_was_measured(pinyon, servers):
    words = ["benchmark", "--url", servers.start(), *SHORT, "--num-prompts", 5000, "--warmup", 0, "--json"]
    with subprocess.Popen(
        [pinyon.program, *map(str, words)], cwd=pinyon.folder, stdout=subprocess.PIPE
    ) as run:
        servers.wait_for_completions(8)
        run.send_signal(signal.SIGINT)
        report = json.load(run.stdout)
    assert run.returncode == 130 and report["interrupted"] and not report["success"]
    assert report["throughput"]["completed_requests"] >= 6 and report["requests"]["failed"] == 0
    assert report == json.loads(Path(report["workspace_dir"], "benchmark_report.json").read_text())


def test_a_client_that_is_the_limit_says_so(pinyon, servers):
    words = [
        "benchmark",
        "--url",
        servers.start(),
        *SHORT,
        "--concurrency",
        40,
        "--num-prompts",
        40,
        "--json",
    ]
    limited = ["bash", "-c", 'ulimit -n 64 && exec "$@"', "bash", pinyon.program, *map(str, words)]
    report = json.loads(subprocess.check_output(limited, cwd=pinyon.folder))
    assert report["client"]["limited"] and "ulimit -n" in report["warnings"][0]


def test_sweep_finds_the_most_load_within_the_limits(servers):
    # With two slots, the last of 16 requests waits for seven rounds.
    words = ["--sweep", "2,16", 1, "--goodput", "ttft:1100", "--num-prompts", 16, "--warmup", 0]
    report = servers.load(*words, slots=2, ttft=0.15, gap=0)
    sweep = report["sweep"]
    assert [(p["concurrency"], p["meets_limits"]) for p in sweep["points"]] == [
        (1, True),
        (2, True),
        (16, False),
    ]
    assert sweep["best_concurrency"] == report["load"]["concurrency"] == 2
    workspace = Path(report["workspace_dir"])
    assert len((workspace / "sweep.csv").read_text().splitlines()) == 4
    assert "meets the limits is concurrency 2" in (workspace / "summary.txt").read_text()
