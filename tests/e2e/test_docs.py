"""The docs' examples, read from their pages and run."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import pytorch
from conftest import ROOT
from kernels import DOUBLE, SEED, doubling, outcome
from markdown_it import MarkdownIt
from places import write_suite
from recording import Recording, read_csv
from reports import ncu_report, table
from servers import SCRIPTED, SHORT, records
from test_mcp import MODERN, request
from test_roofline import H100, work
from vendors import Machine, gpu

BLOCKS = [
    (page.stem, block)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for block in MarkdownIt().parse(page.read_text())
    if block.type in ("fence", "code_block")
]
# A block is named by its page, and by its opening fence or some of its text.
NOT_RUN_HERE = {
    ("README", "scripts/test"): "it installs packages and starts these tests",
    ("README", "$ pinyon compare"): "test_judge_problems.py runs it, through scripts/demo",
    ("tutorial", "```sh"): "test_getting_started.py runs it",
    ("agents", "mcp add"): "test_core_tools.py runs it",
    ("agents", "--add-mcp"): "test_core_tools.py runs it",
    ("agents", "mcp_servers"): "test_core_tools.py runs it",
    ("agents", "mcpServers"): "test_core_tools.py runs it",
    ("agents", "left_out"): "it is a part of an answer",
    ("kernels", "REFERENCE CANDIDATE..."): "it is a synopsis",
    ("python", "PROBLEMS [CANDIDATES]"): "it is a synopsis",
}
RUN_HERE = []


def named(page, mark):
    return [block for name, block in BLOCKS if name == page and mark in f"```{block.info}\n{block.content}"]


def examples(page, **marks):
    """Gives a test the text of one block for each keyword."""
    RUN_HERE.extend((page, mark) for mark in marks.values())
    texts = ["".join(block.content for block in named(page, mark)) for mark in marks.values()]
    return pytest.mark.parametrize(list(marks), [texts], ids=[page])


def test_every_example_is_run_or_has_a_reason():
    assert [name for name in RUN_HERE if len(named(*name)) != 1] == [], "each must name one block"
    assert [name for name in NOT_RUN_HERE if not named(*name)] == [], "these blocks are gone"
    known = {id(block) for name in [*RUN_HERE, *NOT_RUN_HERE] for block in named(*name)}

    def is_output(block):
        return (
            block.type == "fence" and not block.info and not re.search(r"^(\$|pinyon) ", block.content, re.M)
        )

    new = [(page, block.content) for page, block in BLOCKS if id(block) not in known and not is_output(block)]
    assert new == [], "give each a test in this file, or a reason in NOT_RUN_HERE"


def swap(text, old, new):
    assert old in text
    return text.replace(old, str(new))


def shell(pinyon, script, env=None, program="bash", stdin=""):
    """What the script prints. Every command in it must succeed."""
    words = [program, "-e", "-o", "pipefail", "-c", script]
    run = subprocess.run(
        words, **place(pinyon, env), input=stdin, capture_output=True, text=True, timeout=300
    )
    assert run.returncode == 0, script + run.stdout + run.stderr
    return run.stdout


def each_line(pinyon, script, env=None):
    return [shell(pinyon, line, env) for line in script.splitlines()]


def place(pinyon, env=None):
    """The test's folder, which is also HOME, with pinyon on the PATH."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    env = {**own, "HOME": str(pinyon.folder), **(env or {})}
    return {"cwd": pinyon.folder, "env": {**env, "PATH": f"{pinyon.program.parent}:{env['PATH']}"}}


def saved(pinyon, command):
    """The reports that a command has left, oldest first."""
    paths = sorted(pinyon.folder.glob(f"results/*/{command}_report.json"), key=os.path.getmtime)
    return [json.loads(path.read_text()) for path in paths]


def outcomes(report):
    return [outcome(entry) for entry in report["judgement"]]


def write_kernels(pinyon):
    return doubling().write(pinyon, reference=DOUBLE, fast="FOR(i, n) y[i] = x[i] + x[i];")


def write_reports(pinyon):
    """Profiles in which `gemm` gets twice as fast, and traces of it."""
    for name, ns in dict(report=2e6, profile=2e6, before=2e6, after=1e6).items():
        metrics = {
            "gpu__time_duration.sum": ns,
            "device__attribute_display_name": H100,
            **work(10**10, 10**6),
        }
        metrics |= {
            "memory_l2_theoretical_sectors_global": 4,
            "memory_l2_theoretical_sectors_global_ideal": 1,
        }
        (pinyon.folder / f"{name}.ncu-rep").write_bytes(ncu_report([("gemm", metrics)]))
    trace = Recording().op("aten::mm", 10, 20, [[1024, 1024], [1024, 1024]]).kernel("gemm", 40, 100, at=15)
    trace.kernel("flash_fwd", 600, 300, at=500)
    ranks = "results/benchmark_vllm_20260131_120000/torch_trace"
    for name in ("trace.json.gz", "torch_trace/rank-0.json", f"{ranks}/rank-0.json"):
        trace.save(pinyon.folder / name)


# Kernels


@examples("problems", problem="entry: softmax", build="include_dirs")
def test_a_problem_and_its_build(pinyon, problem, build):
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")
    signature = re.search('extern "C".*', problem)[0]
    body = """{ for (; rows--; x += cols, y += cols) {
      double peak = *std::max_element(x, x + cols), total = 0;
      for (int64_t i = 0; i < cols; ++i) total += y[i] = std::exp(scale * (x[i] - peak));
      for (int64_t i = 0; i < cols; ++i) y[i] /= total; } }"""
    pinyon.write("include/all.h", "#include <algorithm>\n#include <cmath>\n#include <cstdint>\n")
    pinyon.write("blas.cpp", f"#include <all.h>\n{signature} {body}")
    pinyon.write("fast.cu", f"#include <stdint.h>\n{signature} {{}}")
    pinyon.write("problem.yaml", problem + build)
    pinyon.write("include/libopenblas.a", "!<arch>\n")  # an empty library
    env = {"LIBRARY_PATH": str(pinyon.folder / "include"), "CUDA_VISIBLE_DEVICES": ""}
    report = pinyon.json("compare", "blas.cpp", "fast.cu", "--no-perf", "--seed", SEED, env=env, code=1)
    assert outcomes(report) == ["correct", "inconclusive: no_gpu"]
    blas, fast = (str(entry["build"]["command"]) for entry in report["judgement"])
    assert "-lopenblas" in blas and "--use_fast_math" in fast and "sm_90a" in fast


@examples("kernels", commands="--compile-cmd", config="```yaml")
def test_test_commands(pinyon, commands, config):
    if not shutil.which("hipcc"):
        pytest.skip("hipcc is not installed")
    source = '#include <stdio.h>\nint main(int count, char**) { puts("LAUNCH k %d"); return count - 2; }'
    for name, ns in {"gemm": 1000, "home/gemm/naive": 9000, "home/gemm/tiled": 3000}.items():
        pinyon.write(f"{name}.hip", source % ns)
    pinyon.write("Makefile", "gemm: gemm.hip\n\tc++ -x c++ $< -o $@\n")
    pinyon.write("kernels.yaml", config)
    env = Machine(pinyon, "rocm-smi rocprofv3").env
    del env["ROCM_PATH"]  # the compiler is real
    shell(pinyon, commands, {**env, "HOME": str(pinyon.folder / "home")})
    (analysed,), (compared,) = saved(pinyon, "analyze"), saved(pinyon, "compare")
    assert outcomes(analysed) == ["correct"]
    assert [entry["time_us"]["median"] for entry in compared["judgement"]] == [9, 3]
    assert "unknown key" not in str(compared["warnings"])


@examples("profiling", config="```yaml")
def test_accordo(pinyon, config):
    for name, value in dict(naive=1, warp=1.0000001, tree=1.001).items():
        pinyon.write(name, f"#!/bin/sh\necho {value}").chmod(0o755)
    pinyon.write("kernels.yaml", swap(config, "reduce_sum", "scale"))  # the one that the stand-in knows
    env = Machine(pinyon, "accordo").env
    report = pinyon.json("analyze", "-k", "kernels.yaml", "--no-perf", env=env, code=1)
    assert outcomes(report) == ["correct", "wrong: accordo"]


@examples("python", commands="```sh")
def test_suites(pinyon, commands):
    problem = pytorch.problem("return torch.relu(x)", "torch.randn(rows, cols)")
    pinyon.write("KernelBench/KernelBench/level1/19_ReLU.py", problem)
    pinyon.write("runs/my_run/level_1_problem_19_sample_0_kernel.py", pytorch.model("return x.clamp(min=0)"))
    shell(pinyon, commands, {"VIRTUAL_ENV": str(pytorch.PYTHON.parents[1])})
    assert [report["verdicts"]["correct"] for report in saved(pinyon, "suite")] == [1, 1]


@examples("install", script="```python")
def test_the_python_package(pinyon, script):
    write_kernels(pinyon)
    env = {"PYTHONPATH": str(ROOT / "python"), "PINYON_PROGRAM": str(pinyon.program)}
    *steps, last = shell(pinyon, f"{sys.executable} -B -", env, stdin=script).splitlines()
    assert steps and last.startswith("correct {'estimate':")


@examples("sandbox", commands="--no-sandbox", sample="```json")
def test_opening_the_sandbox(pinyon, commands, sample):
    write_kernels(pinyon)
    for name in ("tables", "data"):
        (pinyon.folder / name).mkdir()
    shell(pinyon, swap(commands, ":/data", f":{pinyon.folder}/data"))
    allowed, without = (report["sandbox"] for report in saved(pinyon, "compare"))
    assert (allowed["enabled"], without["enabled"]) == (True, False)
    assert len(allowed.pop("allowed")) == 2
    assert allowed.keys() == json.loads(f"{{{sample}}}")["sandbox"].keys()


@examples("running", commands="-w 8")
def test_workers(pinyon, commands):
    """The other lines need an engine and a cluster, which test_containers.py and test_ray.py start."""
    (here,) = (line for line in commands.splitlines() if not re.search("-e (container|ray) ", line))
    write_suite(pinyon, twice=DOUBLE)
    shell(pinyon, here)
    assert saved(pinyon, "suite")[0]["verdicts"]["correct"] == 1


# Hardware


@examples("hardware", commands="--gpu-info")
def test_hardware_commands(pinyon, commands):
    machine = Machine(pinyon, "amd-smi rocminfo", [gpu(limit=750)])
    seen = [
        (shell(pinyon, line, machine.env), *machine.gpus())
        for line in swap(commands, "[--measure]", "").splitlines()
    ]
    shown, pinned, reset, info = seen
    assert "MI300X" in shown[0] and "gfx942" in info[0]
    assert (pinned[1], reset[1]) == (gpu(limit=500, range=[1400, 1400]), gpu(limit=750))


@examples("hardware", config="```yaml")
def test_the_gpu_section(pinyon, config):
    gpus = [gpu(), gpu(), gpu(pids=[1]), gpu()]
    machine = Machine(pinyon, "nvidia-smi", gpus)
    words = ("-c", pinyon.write("config.yaml", config), "analyze", pinyon.write("k.cu", ""), "--no-perf")
    report = pinyon.json(*words, "-t", "cp machine/state.json seen", env=machine.env)
    during = json.loads((pinyon.folder / "seen").read_text())["gpus"]
    assert during == [*gpus[:3], gpu(limit=450, range=[1400, 1400])]
    assert (machine.gpus(), report["warnings"]) == (gpus, [])


# Reports, rooflines and traces


@examples("reports", commands="pinyon digest")
def test_digests(pinyon, commands):
    if subprocess.run("perf stat true", shell=True, capture_output=True).returncode != 0:
        pytest.skip("perf is not installed, or may not count here")
    write_reports(pinyon)
    rows = [
        ["Dispatch_ID", "Kernel_Name", "Start_Timestamp", "End_Timestamp"],
        [0, "gemm", 1, 9],
        [1, "relu", 9, 20],
    ]
    pinyon.write("workloads/app/MI300/pmc_perf.csv", table(rows))
    shutil.copy(shutil.which("true"), pinyon.folder / "app")
    nvidia, amd, perf, change = each_line(pinyon, commands)
    assert "gemm" in nvidia and "gemm" in amd and "relu" not in amd
    assert "perf-stat" in perf and "-50" in change


@examples("advice", command="pinyon call", sample="```json")
def test_advice(pinyon, command, sample):
    write_reports(pinyon)
    sample = json.loads(sample)
    (found,) = (
        each for each in json.loads(shell(pinyon, command))["findings"] if each["rule"] == sample["rule"]
    )
    assert found.keys() == sample.keys()
    assert all(found[key] == sample[key] for key in ("message", "evidence", "best_speedup"))


@examples("roofline", commands="--measure")
def test_rooflines(pinyon, commands):
    write_reports(pinyon)
    # test_roofline.py runs the full measurement, which is slow.
    one, two, trace, point, measured = each_line(pinyon, swap(commands, "--measure", "--device cpu"))
    assert "fp32 at 15%" in one and "15% -> 30%" in two
    assert "MI300X" in trace and "aten::mm" in trace
    assert "bf16 matrix" in point and "DRAM" in measured


@examples("roofline", devices="```yaml")
def test_a_device_of_ones_own(pinyon, devices):
    pinyon.write(".config/pinyon/devices.yaml", devices)
    roofs = json.loads(shell(pinyon, "pinyon roofline --device 'Lab GPU' --json"))["roofs"]
    rates = {roof["name"]: roof.get("byte_per_second") or roof["flop_per_second"] for roof in roofs}
    assert (rates["fp32"], rates["DRAM"], rates["L2"]) == (38.7e12, 768e9, 2400e9)


@examples("roofline", commands="--ideal-compute", config="```json")
def test_roofp(pinyon, commands, config):
    pinyon.write("roofline.json", config)
    for printed in each_line(pinyon, commands):
        assert json.loads(printed)["schema_version"] == "2.0" and "GEMM" in printed
    assert [path.name for path in pinyon.folder.glob("*.svg")] == ["roofline.svg"]


@examples("traces", script="```python", commands="pinyon trace", gaps="--trace-dir")
def test_traces(pinyon, script, commands, gaps):
    write_reports(pinyon)
    before = "import torch\ndef run(): torch.ones(64, 64) @ torch.ones(64, 64)\n"
    shell(pinyon, f"{pytorch.PYTHON} -", stdin=before + script)
    recorded, _, matched = each_line(pinyon, swap(commands, "ssh node ", ""))
    assert "aten::mm" in recorded and "flash_fwd" in matched
    assert [row["name"] for row in read_csv(pinyon.folder / "tables/kernels.csv")] == ["flash_fwd"]
    shell(pinyon, gaps)
    assert [row["Name"] for row in read_csv(next(pinyon.folder.rglob("gap_analysis.csv")))] == ["flash_fwd"]


@examples("pages", commands="```sh")
def test_pages(pinyon, commands):
    write_reports(pinyon)
    pinyon.run("compare", *write_kernels(pinyon), "--no-perf")
    assert "fast.cpp" in each_line(pinyon, swap(commands, "gh pr comment --body-file", "cat"))[3]
    for page, word in dict(report="fast.cpp", trace="flash_fwd", change="gemm").items():
        assert word in (pinyon.folder / f"{page}.html").read_text()
    assert len(ElementTree.parse(pinyon.folder / "junit.xml").findall(".//testcase")) == 2


# Model servers


def stand_in_for(servers, name):
    """A server that notes its arguments in a file of its name, and answers on its --port."""
    servers.program(
        name,
        f"""echo "$*" >{servers.pinyon.folder}/{name}
        while [[ $1 != --port ]]; do shift || exit; done
        exec {sys.executable} -S {SCRIPTED} alone --port "$2" """,
    )


@examples("benchmark", commands="```sh", config="framework: vllm")
def test_benchmarks(pinyon, servers, commands, config):
    quick = {"ttft": 0.001, "tokens_per_chunk": 256}
    stand_in_for(servers, "llama-server")
    servers.program(
        "docker",
        f"""[[ $1 == run ]] || exit 0
        echo "$*" >>{pinyon.folder}/docker
        while [[ $1 != --entrypoint ]]; do shift; done
        words=${{*:4}}
        exec "$2" ${{words/--kv-cache-dtype fp8}} """,  # a flag that the stand-in lacks
    )
    machine = Machine(pinyon, "nvidia-smi", [gpu(pids=[1]), gpu(), gpu()])
    env = {**machine.env, **servers.env(**quick), "PINYON_CONTAINER_ENGINE": "docker"}
    env["PATH"] = f"{pinyon.folder / 'bin'}:{machine.env['PATH']}"
    pinyon.write("model.gguf", "")
    pinyon.write("run.yaml", config)
    *runs, comparison = swap(commands, "http://127.0.0.1:8000", servers.start(**quick)).splitlines()
    each_line(pinyon, "\n".join(runs), env)
    remote, flags, swept, configured = saved(pinyon, "benchmark")
    assert [each["throughput"]["completed_requests"] for each in (remote, flags, configured)] == [
        320,
        320,
        640,
    ]
    assert {row["concurrency"] for row in records(swept)} == {1, 2, 4, 8}
    assert flags["top_bottlenecks"] == configured["top_bottlenecks"] == ["gemm", "attention"]
    started = (pinyon.folder / "docker").read_text()
    assert started.count("--tensor-parallel-size 2") == 2 and "--kv-cache-dtype fp8" in started
    for name, report in dict(A=flags, B=configured).items():
        os.rename(report["workspace_dir"], pinyon.folder / f"results/benchmark_vllm_{name}")
    assert "TTFT" in shell(pinyon, comparison, env)


@examples("benchmark", recipe="frameworks:")
def test_a_recipe(pinyon, servers, recipe):
    stand_in_for(servers, "my-server")
    pinyon.write("mine.yaml", swap(recipe, "/ready", "/v1/models"))  # a route that the stand-in has
    words = ("benchmark", "mine", "-m", "model", "--recipe-file", "mine.yaml", "--run-mode", "local", *SHORT)
    assert pinyon.json(*words, "--timeout", 20, env=servers.env())["success"]
    assert servers.notes("path")[0]["path"] == "/v1/models"
    assert re.fullmatch(r"model --port \d+ --fast\n", (pinyon.folder / "my-server").read_text())


@examples("benchmark-report", sample="```json")
def test_a_requests_record(servers, sample):
    assert records(servers.load("--num-prompts", 2))[0].keys() == json.loads(sample).keys()


# MCP and setting up


@examples("mcp", config="mcpServers")
def test_a_clients_config(pinyon, config):
    server = json.loads(swap(config, "/path/to", pinyon.program.parent))["mcpServers"]["pinyon"]
    asked = json.dumps(request("tools/list", _meta=MODERN)) + "\n"
    answer = json.loads(shell(pinyon, " ".join([server["command"], *server["args"]]), stdin=asked))
    assert "compare" in [tool["name"] for tool in answer["result"]["tools"]]


@examples("mcp", command="streamable-http")
def test_a_shared_server(pinyon, command):
    write_reports(pinyon)
    pinyon.write("token", "open-sesame\n")
    command = swap(swap(command, "0.0.0.0", "127.0.0.1"), "/data/reports", pinyon.folder)
    options = {**place(pinyon, {"MAGPIE_PORT": "0"}), "start_new_session": True}
    with subprocess.Popen(["bash", "-c", command], **options, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            curl = f"curl -fsS --noproxy '*' --oauth2-bearer open-sesame --json @- {url}"
            tools = shell(pinyon, curl, stdin=json.dumps(request("tools/list")))
        finally:
            os.killpg(server.pid, signal.SIGTERM)
    assert '"name":"digest_report"' in tools and '"name":"compare"' not in tools


@examples("mcp", command="pinyon call compare")
def test_judging_source_text(pinyon, command):
    assert outcomes(json.loads(shell(pinyon, command))) == ["correct", "wrong: unwritten"]


@examples("setup", commands="pinyon completions")
def test_installing_completions(pinyon, commands):
    paths = [pinyon.folder / name for name in [*re.findall(r"> ~/(\S+)", commands), "functions/_pinyon"]]
    for path in paths:
        path.parent.mkdir(parents=True)
    shell(pinyon, f"fpath=(functions)\n{commands}", program="zsh")
    assert len(paths) == 4 and all("roofline" in path.read_text() for path in paths)


@examples("setup", commands="pinyon schema")
def test_a_schema_for_the_editor(pinyon, commands):
    files = write_kernels(pinyon)
    shell(pinyon, commands)
    schema = re.match(r"# yaml-language-server: \$schema=(.*)", (pinyon.folder / "problem.yaml").read_text())[
        1
    ]
    assert json.loads((pinyon.folder / schema).read_text()) == pinyon.json("schema", "problem")
    pinyon.run("compare", *files, "--no-perf")
