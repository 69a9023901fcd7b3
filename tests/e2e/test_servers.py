"""Servers that pinyon starts: recipes, the profiling pass, faults, reuse, containers and scripts."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from conftest import ROOT, firm_warnings, wait_until
from servers import SCRIPTED, SHORT, free_port, is_running, records

TRACED = {"torch_profiler": {"enabled": True}}
SECRET = "hf_0123456789secret"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def texts_under(folder):
    return "".join(path.read_text(errors="replace") for path in Path(folder).rglob("*") if path.is_file())


def test_hyperloom_reads_the_workspace(pinyon, servers):
    config = servers.config(
        run_mode="docker",
        run_kind="later addition",
        benchmark_script="vllm_mi300x.sh",
        profiler={"tracelens": {"enabled": True}},
        gap_analysis={"enabled": True, "top_k": 1},
    )
    words = ["-v", "benchmark", "--benchmark-config", config, "--output-dir", "out", "--run-mode", "local"]
    pinyon.run(*words, "--tp", 8, env=servers.env())
    (workspace,) = (pinyon.folder / "out").glob("benchmark_vllm_*")
    names = "config.yaml summary.txt server.log benchmark_stdout.log benchmark_stderr.log system_profile"
    assert {*names.split(), "gap_analysis"} <= {path.name for path in workspace.iterdir()}
    report = json.loads((workspace / "benchmark_report.json").read_text())
    flat = json.loads((workspace / "inferencex_result.json").read_text())
    assert report["success"] and report["throughput"]["completed_requests"] == flat["completed"] == 6
    assert report["latency"]["e2el"]["p99_ms"] == flat["p99_e2el_ms"] > 0
    assert report["kernel_summary"][0] == {
        "name": "gemm",
        "time_ms": 6,
        "percent": 75,
        "gpu_pct": 75,
        "calls": 20,
    }
    assert report["top_bottlenecks"] == ["gemm", "attention"] and report["gap_analysis"]["num_ranks"] == 2
    assert (
        report["tracelens_analysis"]["analyzer"] == "pinyon" and report["tracelens_analysis"]["output_files"]
    )
    warnings = " ".join(report["warnings"])
    assert "run_kind" in warnings and "do not count, as in Magpie: tp" in warnings
    # Warm-up and measurement are over before the profiler starts.
    assert [note["profiling"] for note in servers.completions()] == [False] * 10 + [True] * 2
    again = pinyon.json("benchmark", "-b", workspace / "config.yaml", env=servers.env())
    assert again["load"] == report["load"]
    servers.assert_none_left()


@pytest.mark.parametrize(
    ("framework", "words", "variable"),
    [
        ("vllm", "--gpu-memory-utilization 0.7 --max-model-len 9000", "VLLM_ROCM_USE_AITER"),
        ("sglang", "--mem-fraction-static 0.7 --context-length 9000", "SGLANG_USE_AITER"),
        ("atom", "--max-model-len 9000 --gpu-memory-utilization 0.7", "ATOM_TORCH_PROFILER_DIR"),
    ],
)
def test_recipes(servers, framework, words, variable):
    envs = {"gpu_mem_util": 0.7, "MAX_MODEL_LEN": 9000, "MY_SWITCH": True}
    report = servers.run(
        framework=framework, gpu_arch="gfx942", gpu_selection={"auto": False}, envs=envs, profiler=TRACED
    )
    (started,) = servers.notes("argv")
    assert words in " ".join(started["argv"]) and "0.0.0.0" not in started["argv"]
    assert variable in started["env"] and started["env"]["MY_SWITCH"] == "True"
    assert report["top_bottlenecks"] == ["gemm", "attention"]


def test_hyperlooms_variables(pinyon, servers):
    extra = '--compilation-config {"mode":"FULL","sizes":[1,2]} --hf-overrides=\'{"a": "b"}\''
    servers.program("lm_eval", f'echo "$*" >{pinyon.folder}/evaluated')
    envs = {"EXTRA_VLLM_ARGS": extra, "PATH": servers.env()["PATH"], "NUM_WARMUPS": 1, "RUN_EVAL": True}
    envs |= {"MAGPIE_EVAL_TASKS": "mmlu", "MAGPIE_EVAL_LIMIT": 5, "GPU_MEMORY_UTILIZATION": 0.7}
    servers.run(envs=envs, env={"PATH": "/usr/bin:/bin"})
    (started,) = servers.notes("argv")
    assert started["argv"][-2:] == ['{"mode":"FULL","sizes":[1,2]}', '--hf-overrides={"a": "b"}']
    assert "--gpu-memory-utilization 0.7" in " ".join(started["argv"])
    assert len(servers.completions()) == 1 + 6
    asked = (pinyon.folder / "evaluated").read_text()
    assert "--tasks mmlu" in asked and "--limit 5" in asked


def test_a_late_start_of_the_profiler_falls_within_the_load(servers):
    body = {"start_step": 100, "num_steps": 16, "profile_by_stage": False}
    envs = {"PROFILE": 1, "PROFILE_EXTRA_BODY": json.dumps(body)}
    servers.run(framework="sglang", envs=envs, script={"ttft": 0.3})
    (start,) = [note["body"] for note in servers.notes("path") if note["path"] == "/start_profile"]
    assert (start["num_steps"], start["profile_by_stage"], "start_step" in start) == (16, False, False)
    again = [note["profiling"] for note in servers.completions()][10:]
    assert len(again) == 6 and not again[0] and again[-1]
    assert "PROFILE" not in servers.notes("argv")[0]["env"]


def test_a_users_own_recipe(pinyon, servers):
    recipe = {"command": [sys.executable, str(SCRIPTED), "alone"], "flags": {"--port": "{PORT}"}}
    pinyon.write("mine.yaml", yaml.safe_dump({"frameworks": {"mine": recipe}}))
    words = ["benchmark", "mine", "-m", "x", "--recipe-file", "mine.yaml", "--run-mode", "local", *SHORT]
    assert pinyon.json(*words, "--num-prompts", 2, env=servers.env())["success"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"framework": "vlm"}, "did you mean 'vllm'"),
        ({"envs": {"CONC": 0}}, "run.yaml:3: 'CONC' must be from 1"),
        ({"model": ""}, "name the model"),
        ({"load": {"sweep": "1,x"}}, "not 'x'"),
        ({"benchmark_script": "none.sh"}, "--inferencex-path"),
        ({"agentx": "enable"}, "cannot run 'agentx'"),
        ({"disaggregation": {"prefill": {"instances": 1}}}, "cannot run 'disaggregation'"),
    ],
)
def test_bad_configs(pinyon, servers, keys, message):
    assert message in pinyon.run("benchmark", "-b", servers.config(**keys), env=servers.env(), code=1).stderr


@pytest.mark.parametrize(
    ("script", "keys", "error", "line"),
    [
        ({"crash": True}, {}, "exited with status 1 before it was ready", "ValueError: no such quantization"),
        ({"never_ready": True}, {"timeout_seconds": 1}, "was not ready after 1 s", None),
        (
            {"faults": [None] * 7 + ["die"]},
            {},
            "exited with status 3 under load",
            "RuntimeError: HIP out of memory",
        ),
        ({"faults": ["stall"]}, {"load": {"stall_timeout_seconds": 0.5}}, "6 stalled", None),
        ({"faults": ["silent"]}, {"load": {"stall_timeout_seconds": 0.5}}, "the server stalled", None),
    ],
)
def test_faults_leave_a_report(servers, script, keys, error, line):
    report = servers.run(code=1, script=script, **keys)
    assert error in report["errors"][0] and (line is None or line in report["server"]["log_lines"])
    assert error in Path(report["workspace_dir"], "summary.txt").read_text()
    if "faults" in script:
        assert report["requests"]["failed"] > 0
    servers.assert_none_left()


def test_another_programs_server_is_left_alone(servers):
    port = servers.start().rpartition(":")[2]
    assert f"port {port} is taken" in servers.run(code=1, envs={"PORT": port})["errors"][0]
    assert servers.run()["success"] and servers.processes[0].poll() is None


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_server_ends_with_pinyon(pinyon, servers, ending):
    words = [pinyon.program, "benchmark", "-b", servers.config(envs={"NUM_PROMPTS": 5000})]
    with subprocess.Popen(words, cwd=pinyon.folder, env=servers.env(), stdout=subprocess.DEVNULL) as run:
        servers.wait_for_completions(8)
        run.send_signal(ending)
    wait_until(lambda: not is_running(servers.notes("pid")[0]["pid"]))
    assert bool(list(pinyon.folder.glob("results/*/benchmark_report.json"))) == (ending == signal.SIGINT)


def test_secrets_are_stored_nowhere(pinyon, servers):
    envs = {
        "HF_TOKEN": SECRET,
        "EXTRA_VLLM_ARGS": "--enforce-eager --api-key sk-my-own-key",
        "MAX_TOKENS": 123456,
    }
    report = servers.run(code=1, script={"faults": [500]}, envs=envs)
    (started,) = servers.notes("argv")
    assert started["env"]["HF_TOKEN"] == SECRET and started["argv"][-1] == "--enforce-eager"
    assert servers.completions()[0]["key"] == "Bearer sk-my-own-key"
    stored = texts_under(report["workspace_dir"]) + json.dumps(report)
    assert SECRET not in stored and "sk-my-own-key" not in stored
    assert "loading with <hidden> <hidden>" in stored and "MAX_TOKENS: 123456" in stored


def test_reuse(pinyon, servers):
    def run(model="org/model", **more):
        lifecycle = {"enabled": True, "pid_dir": "kept", **more}
        envs = {"PORT": port, "HF_TOKEN": SECRET}
        return servers.run(model=model, envs=envs, server_lifecycle=lifecycle, profiler=TRACED)

    port = free_port()
    try:
        first, second = run(), run()
        assert (first["server"]["reused"], second["server"]["reused"]) == (False, True)
        assert second["kernel_summary"] == first["kernel_summary"] != []
        assert int((pinyon.folder / f"kept/vllm_{port}.pid").read_text()) == servers.notes("pid")[0]["pid"]
        assert "loading with <hidden>" in texts_under(pinyon.folder / "kept")
        assert "had other settings" in firm_warnings(run("org/other"))[0]
        assert [is_running(note["pid"]) for note in servers.notes("pid")] == [False, True]
    finally:
        last = run("org/third", cleanup=True, force_reuse=True)
    assert last["server"]["reused"] and not list(pinyon.folder.glob("kept/*.pid"))
    servers.assert_none_left()


@pytest.mark.parametrize(("architecture", "profiler"), [("sm_90", "nsys"), ("gfx942", "rocprofv3")])
def test_the_system_profiler_has_a_pass_of_its_own(servers, architecture, profiler):
    # Like the real ones, it writes once its program has been interrupted.
    servers.program(
        profiler,
        """trap : INT
        while [[ $1 != vllm ]]; do
          case $1 in
            --output=*) file=${1#*=}.nsys-rep ;;
            --output-directory) file=$2/kernel_trace.csv; shift ;;
            --output-format) shift ;;
            profile | --trace=* | --trace-fork-before-exec=* | --cuda-graph-trace=* | --force-overwrite=*) ;;
            --discard-environment=* | --kernel-trace | --) ;;
            --stats) asked=yes ;;
            *) exit 2 ;;
          esac
          shift
        done
        PROFILED=1 "$@"; echo "$asked" >"$file" """,
    )
    settings = {
        "torch_profiler": {"enabled": False},
        "system_profiler": {"enabled": True, "profile_args": ["--stats"]},
    }
    report = servers.run(gpu_arch=architecture, gpu_selection={"auto": False}, profiler=settings)
    assert ["PROFILED" in note["env"] for note in servers.notes("argv")] == [False, True]
    assert report["system_profile"]["profiler"] == profiler
    assert texts_under(report["system_profile"]["output_dir"]) == "yes\n"
    servers.assert_none_left()


def test_tracelens_runs_where_it_is_installed(pinyon, servers):
    writes = (
        'echo "$0 $*" >>~/../lens; while (($#)); do [[ $1 == --output_csvs_dir ]] && out=$2; shift; done; '
    )
    for name in (
        "perf_report_pytorch",
        "perf_report_pytorch_inference",
        "multi_rank_collective_report_pytorch",
    ):
        servers.program(f"TraceLens_generate_{name}", writes + 'mkdir "$out"; echo a >"$out/ops.csv"')
    servers.program(
        "TraceLens_compare_perf_reports_pytorch", writes + 'mkdir "$out"; echo a >"$out/diff.csv"'
    )
    (pinyon.folder / "home").mkdir()
    steps = [
        {
            "output_path": name,
            "steps": [{}] * count,
            "gpu_busy_duration": us,
            "phase": {"num_decode": 1, "avg_bs": size},
        }
        for name, count, size, us in [
            ("a", 1, 8, 1),
            ("b", 1, 8, 2),
            ("c", 1, 8, 3),
            ("d", 1, 4, 2),
            ("e", 9, 9, 2),
        ]
    ]
    split = f'mkdir "$3"; cp "$1" b; echo \'{json.dumps(steps)}\' >"$3/execution_details.json"'
    servers.program("TraceLens_split_inference_trace", split)

    whole = servers.run(profiler={"tracelens": {"enabled": True, "analysis_mode": "pytorch"}})
    folders = {Path(file).parent.name for file in whole["tracelens_analysis"]["output_files"]}
    assert folders == {"tracelens_rank0_csvs", "tracelens_collective_csvs"}
    compared = pinyon.call(
        "compare_benchmark_reports", env=servers.env(), workspace_dirs=[whole["workspace_dir"]] * 2
    )
    assert compared["output_files"][-1].endswith("tracelens_comparison_csvs/diff.csv")

    staged = servers.run(profiler={"tracelens": {"enabled": True, "analysis_stages": ["decode"]}})
    assert "--profiler-config.max_iterations" in servers.notes("argv")[-1]["argv"]
    assert staged["tracelens_analysis"]["stage_results"]["decode_only"]["trace"] == "b"
    assert staged["tracelens_analysis"]["output_files"][-1].endswith("CONC2_kernel_roofline_simple.csv")


@pytest.mark.parametrize(
    ("architecture", "devices"), [("sm_90", "--gpus all"), ("gfx942", "--device /dev/kfd")]
)
def test_containers_get_no_privilege(pinyon, servers, architecture, devices):
    servers.program(
        "docker",
        f"""echo "$*" >>{pinyon.folder}/engine
        [[ $1 == run ]] || exit 0
        while [[ $1 != --entrypoint ]]; do shift; done
        exec "$2" "${{@:4}}" """,
    )
    keys = {"run_mode": "docker", "gpu_arch": architecture, "gpu_selection": {"auto": False}}
    report = servers.run(env={"HF_TOKEN": SECRET, "PINYON_CONTAINER_ENGINE": "docker"}, **keys)
    (line,) = (line for line in (pinyon.folder / "engine").read_text().splitlines() if line.startswith("run"))
    assert (
        report["server"]["image"].startswith("vllm/vllm-openai")
        and devices in line
        and "--env HF_TOKEN " in line
    )
    assert not [
        word for word in (SECRET, "--privileged", "--cap-add", "--ipc", "seccomp", "/dev/mem") if word in line
    ]


def test_an_inferencex_script_runs_in_a_copy(pinyon, servers):
    result = {
        "num_prompts": 20,
        "completed": 20,
        "output_throughput": 900.5,
        "mean_ttft_ms": 40,
        "duration": 3,
    }
    pinyon.write(
        "X/benchmarks/lib.sh", f"finish() {{ echo '{json.dumps(result)}' >\"$1/$RESULT_FILENAME.json\"; }}\n"
    )
    script = """source "$(dirname "$0")/../lib.sh"
        echo "$MODEL $CONC $RUNNER_TYPE $HF_TOKEN profile=$PROFILE" >/workspace/server.log
        sed -i s/finish/patched/ benchmarks/other.sh; finish /workspace/"""
    pinyon.write("X/benchmarks/single_node/mine.sh", script)
    pinyon.write("X/benchmarks/other.sh", "echo 'ERROR: no such kernel'; exit 4; finish")
    before = texts_under(pinyon.folder / "X")
    keys = {"inferencex_path": "X", "runner_type": "h100", "env": {"HF_TOKEN": SECRET}}
    report = servers.run(benchmark_script="mine.sh", profiler=TRACED, **keys)
    workspace = Path(report["workspace_dir"])
    assert report["throughput"]["output_throughput"] == 900.5 and report["latency"]["tpot"]["mean_ms"] is None
    assert (workspace / "server.log").read_text() == "org/model 2 h100 <hidden> profile=\n"
    assert (workspace / "profile_pass/server.log").read_text().endswith("profile=1\n")
    failed = servers.run(code=1, benchmark_script="other.sh", **keys)
    assert (
        "exited with status 4" in failed["errors"][0]
        and "ERROR: no such kernel" in failed["server"]["log_lines"]
    )
    assert texts_under(pinyon.folder / "X") == before


def test_a_real_server_and_model(pinyon):
    programs = ROOT / "build/venv/serve/bin"
    if not (programs / "transformers").exists():
        pytest.skip("transformers is not installed; scripts/test installs it")
    (torch,) = ROOT.glob("build/venv/torch/lib/python*/site-packages")
    env = {"PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": str(torch), "OMP_NUM_THREADS": "1"}
    download = [
        programs / "hf",
        "download",
        MODEL,
        "--quiet",
        "--include",
        "*.json",
        "--include",
        "*.safetensors",
    ]
    fetched = subprocess.run(download, env={**os.environ, **env}, capture_output=True, text=True)
    if fetched.returncode != 0:
        pytest.skip(f"{MODEL} could not be downloaded: {fetched.stderr[-200:]}")
    words = [
        "transformers",
        "-m",
        fetched.stdout.split()[-1],
        "--run-mode",
        "local",
        "--endpoint",
        "chat",
        *SHORT,
    ]
    env |= {"HF_HUB_OFFLINE": "1", "EXTRA_TRANSFORMERS_ARGS": "--device cpu --dtype float32"}
    report = pinyon.json("benchmark", *words, "--input-len", 48, "--num-prompts", 4, "--warmup", 0, env=env)
    assert [(row["status"], row["input_tokens"], row["output_tokens"]) for row in records(report)] == [
        ("ok", 48, 4)
    ] * 4
    assert 0 < report["latency"]["ttft"]["mean_ms"] < report["latency"]["e2el"]["mean_ms"]


def test_a_config_from_another_machine(pinyon, servers):
    pinyon.write("X/benchmarks/vllm_mi300x.sh", "exit 5")  # as Magpie leaves it in a clone
    pinyon.write("X/benchmarks/mine.sh", "exit 6")
    pinyon.write("framework.yaml", "benchmark: {inferencex_path: X}")
    slow_start = {"server_ready_timeout_s": 0.001}  # which only a kept server heeds
    assert servers.run(benchmark_script="vllm_mi300x.sh", inferencex_path="X", server_lifecycle=slow_start)[
        "success"
    ]
    config = servers.config(benchmark_script="mine.sh")
    for flags in (["--inferencex-path", "X"], ["--config", "framework.yaml"]):
        report = pinyon.json("benchmark", "-b", config, *flags, env=servers.env(), code=1)
        assert "status 6" in report["errors"][0]
