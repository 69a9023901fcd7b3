"""init, doctor, schemas, help, completions, the man page and the tutorial."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess

import pytest
import yaml
from conftest import ROOT
from jsonschema import Draft7Validator

SIGNATURES = {
    "void f(const float *a, const float *b, float *c, int m, int n, int k) { for (int i = 0; i < m; i++) "
    "for (int j = 0; j < n; j++) { c[j + i * n] = 0; for (int p = 0; p < k; p++) "
    "c[i * n + j] += a[i * k + p] * b[p * n + j]; } }": "a:float32[m,k] b:float32[k,n] c:float32[m,n]:out "
    "m:int32 n:int32 k:int32",
    "void f(float alpha, real* __restrict__ x, /* sum, */ real y[], std::size_t n) "
    "{ for (size_t i = 0; i < n; ++i) y[i] = alpha * x[i] + y[i]; }": "alpha:float32 x:float64[n] "
    "y:float64[n]:inout n:int64",
    "void f(const unsigned char* x, long long* sum, long n) { long s = 0; "
    "for (long i = 0; i < n; ++i) s += x[i]; *sum = s; }": "x:uint8[n] sum:int64[1]:out n:int64",
    "void f(const float* x, float* y, long rows, long cols, long k) { "
    "for (long r = 0; r < rows; ++r, x += cols, y += k) std::copy_n(x, k, y); }": "x:float32[rows,cols] "
    "y:float32[rows,k]:out rows:int64 cols:int64 k:int64",
    "{ void f(const __half* x, __half* y, int b, int h, int w) noexcept { for (int n = 0; n < b; ++n) "
    "for (int i = 0; i < h; ++i) for (int j = 0; j < w; ++j) "
    "y[(n * w + j) * h + i] = x[(n * h + i) * w + j]; } }": "x:float16[b,h,w] y:float16[b,w,h]:out "
    "b:int32 h:int32 w:int32",
}


def summary(problem):
    return " ".join(
        f"{each['name']}:{each['dtype']}"
        + (f"[{','.join(map(str, each['shape']))}]" if "shape" in each else "")
        + (f":{each['role']}" if "role" in each else "")
        for each in yaml.safe_load(problem)["args"]
    )


@pytest.mark.parametrize(("source", "expected"), SIGNATURES.items(), ids=range(len(SIGNATURES)))
def test_init_reads_types_shapes_and_roles(pinyon, source, expected):
    head = '\ufeff// extern "C" void old(int* a) {}\r\nusing real = double;\r\nstatic void g(int* a) {}\r\n'
    pinyon.write("k.cpp", f'{head}extern "C" {source}')
    assert summary(pinyon.run("init", "k.cpp", "-o", "-").stdout) == expected


def test_init_follows_a_launch_into_its_header(pinyon):
    written = pinyon.run("init", ROOT / "examples/row_sum/honest.cu", "-o", "-").stdout
    assert summary(written) == summary((ROOT / "examples/row_sum/problem.yaml").read_text())


def test_init_names_the_fix_and_replaces_nothing(pinyon):
    def refusal(source):
        return pinyon.run("init", pinyon.write("k.cpp", source), code=2).stderr

    assert "write extern \"C\" before 'void f'" in refusal("void f(float* y) {}")
    assert "'Matrix * y' is neither" in refusal('extern "C" void f(Matrix* y) {}')
    assert "has no output" in refusal('extern "C" void f(const float* y) {}')
    assert "choose one with --entry" in refusal('extern "C" { void f(float* y) {} void g(int* y) {} }')
    problem = pinyon.write("problem.yaml", "mine")
    assert "--force" in pinyon.run("init", "k.cpp", "--entry", "g", code=2).stderr
    assert problem.read_text() == "mine"
    pinyon.run("init", "k.cpp", "--entry", "g", "--force")
    assert yaml.safe_load(problem.read_text())["entry"] == "g"


def commands_of(pinyon):
    return re.findall(r"^  (\S+)", pinyon.run("--help").stdout.split("Commands:")[1], re.M)


def test_help_and_the_man_page_have_every_flag_and_an_example(pinyon):
    page = pinyon.write("pinyon.1", pinyon.run("man").stdout)
    shown = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n", page], capture_output=True, text=True
    )
    assert shown.stderr == ""
    assert len(commands_of(pinyon)) > 12
    for command in commands_of(pinyon):
        options, example = pinyon.run(command, "--help").stdout.split("Example:")
        assert example.strip().startswith(f"pinyon {command}")
        assert all(line.strip() in shown.stdout for line in example.splitlines())
        flags = set(re.findall(r"(?:^  |,)(--[\w-]+)", options, re.M))
        assert flags <= set(re.findall(r"--[\w-]+", shown.stdout))
        assert {word for word in shlex.split(example) if word.startswith("--")} <= flags


def bash_offers(pinyon, script, line):
    words = shlex.join(line.split(" "))
    program = f"""source {script}; COMP_WORDS=({words}); COMP_CWORD={line.count(" ")}; _pinyon
                  echo "${{COMPREPLY[@]}}" """
    return subprocess.run(["bash", "-ec", program], capture_output=True, text=True, check=True).stdout


def fish_offers(pinyon, script, line):
    command = ["fish", "--no-config", "-c", f"source {script}; complete -C '{line}'"]
    env = {**os.environ, "HOME": str(pinyon.folder)}
    return subprocess.run(command, capture_output=True, text=True, check=True, env=env).stdout


def zsh_offers(pinyon, script, line):
    """zsh completes only on a terminal, so the line is typed into one, and `pinyon` echoes what it became."""
    pinyon.write(
        ".zshrc", f"autoload compinit; compinit -uD; source {script}; pinyon() {{ echo GOT $@; exit }}"
    )
    ours, theirs = pty.openpty()
    env = {**os.environ, "ZDOTDIR": str(pinyon.folder), "TERM": "xterm"}
    with subprocess.Popen(
        ["zsh", "-di"], stdin=theirs, stdout=theirs, stderr=theirs, env=env, start_new_session=True
    ) as shell:
        os.write(ours, f"{line}\t\n".encode())
        shell.wait(60)
    text = b""
    while select.select([ours], [], [], 0.05)[0]:
        text += os.read(ours, 65536)
    for end in (ours, theirs):
        os.close(end)
    return re.search("GOT (.*)", text.decode())[1]


@pytest.mark.parametrize(
    ("shell", "offers"), [("bash", bash_offers), ("fish", fish_offers), ("zsh", zsh_offers)]
)
def test_shells_complete_commands_flags_and_choices(pinyon, shell, offers):
    script = pinyon.write("script", pinyon.run("completions", shell).stdout)
    for line, word in {
        "pinyon dig": "digest",
        "pinyon -v report --mark": "--markdown",
        "pinyon mcp --tools co": "core",
        "pinyon completions z": "zsh",
    }.items():
        assert word in offers(pinyon, script, line).split(), line
    assert "--markdown" not in offers(pinyon, script, "pinyon digest --mark")


def test_the_tutorial_runs_as_it_is_written(pinyon):
    shutil.copytree(ROOT / "examples/tutorial", pinyon.folder / "examples/tutorial")
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S))
    trap = """trap 'echo "exit $?: $BASH_COMMAND"' ERR\n"""
    env = {
        **os.environ,
        "PATH": f"{pinyon.program.parent}:{os.environ['PATH']}",
        "TMPDIR": str(pinyon.folder),
    }
    run = subprocess.run(
        ["bash", "-c", trap + script], cwd=pinyon.folder, env=env, capture_output=True, text=True
    )
    failed = ["exit 1: pinyon analyze naive.cpp", "exit 1: pinyon compare naive.cpp whole_tiles.cpp"]
    assert re.findall(r"^exit .*", run.stdout, re.M) == failed, run.stdout + run.stderr
    assert re.search(r"^whole_tiles.cpp +wrong", run.stdout, re.M)
    assert re.search(r"^tiled.cpp is the fastest correct kernel", run.stdout, re.M)
    assert "block for registers" in " ".join(run.stdout.split())
    assert "tiled.cpp is the fastest" in next(pinyon.folder.rglob("report.html")).read_text()


def test_doctor_says_what_works_and_how_to_get_the_rest(pinyon):
    (pinyon.folder / "bin").mkdir()
    answer = pinyon.json("doctor", env={"PATH": str(pinyon.folder / "bin")}, code=1)
    checks = {check["name"]: check for check in answer["checks"]}
    assert not checks["C++"]["works"] and "g++" in checks["C++"]["fix"]
    assert not checks["containers"]["works"] and checks["PNG and PDF"]["works"]
    assert all(check["fix"] for check in checks.values() if not check["works"])

    for name in ("g++", "as", "ld", "hipcc"):
        (pinyon.folder / "bin" / name).symlink_to(shutil.which(name))
    shown = pinyon.run("doctor", env={"PATH": str(pinyon.folder / "bin")}).stdout
    assert re.search(r"yes +C\+\+ +judged a kernel", shown) and re.search("yes +HIP", shown)
    assert re.search(r"no +PyTorch [^:]*\n +Fix: pip install torch", shown)
    assert [path.name for path in pinyon.folder.iterdir()] == ["bin"]


def test_schemas_take_good_files_and_point_at_mistakes(pinyon):
    def mistakes(name, text):
        schema = pinyon.json("schema", name)
        Draft7Validator.check_schema(schema)
        return [error.json_path for error in Draft7Validator(schema).iter_errors(yaml.safe_load(text))]

    for path in ROOT.glob("examples/*/problem.yaml"):
        assert mistakes("problem", path.read_text()) == []
    bad = "{entry: f, args: [{name: x, dtype: float, rol: out}], axes: {n: {timed: 0}}}"
    assert sorted(mistakes("problem", bad)) == ["$.args[0]", "$.args[0].dtype", "$.axes.n"]
    assert mistakes(
        "kernel-config", "kernels: [{id: a, type: HIP, testcase_command: [a, b]}, {typ: cuda}]"
    ) == ["$.kernels[1]"]
    assert mistakes("config", "{scheduler: {max_workers: 2}, output: {dir: x}}") == ["$.output"]
    assert mistakes("benchmark", "benchmark: {envs: {ANY: 1}, profiler: {gpu_monitor: {enabled: 3}}}") == [
        "$.benchmark.profiler.gpu_monitor.enabled"
    ]
    assert mistakes("benchmark", "{model: m, modle: m}") == ["$"]


def test_schemas_have_the_keys_that_the_loaders_know(pinyon):
    def known(flag, text):
        words = ("analyze", pinyon.write("k.cpp", ""), flag, pinyon.write("file.yaml", text))
        result = pinyon.run(*words, code=None)
        listed = re.search(r"choose\s+from:\s+((?:\w+,\s+)*\w+)", result.stdout + result.stderr)[1]
        return set(re.split(r",\s+", listed))

    config = pinyon.json("schema", "kernel-config")
    parts = config["definitions"]
    for schema, flag, text in [
        (parts["problem"], "--problem", "zzz: 1"),
        (parts["argument"], "--problem", "{entry: f, args: [{zzz: 1}]}"),
        (parts["axis"]["anyOf"][1], "--problem", "{entry: f, axes: {n: {zzz: 1}}}"),
        (
            parts["build"],
            "--problem",
            "{entry: f, args: [{name: y, dtype: bool, shape: [1], role: out}], build: {zzz: 1}}",
        ),
        (parts["kernel"], "-k", "kernel: {zzz: 1, testcase_command: 'false'}"),
        (config, "-k", "zzz: 1"),
    ]:
        assert schema["properties"].keys() == known(flag, text), text
