"""`import pinyon`, and the old tools' names, installed from wheels built here."""

import json
import os
import subprocess
import sys
import textwrap

import pytest
from conftest import ROOT
from test_mcp import request

pytestmark = pytest.mark.xdist_group("wheel")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The bin folder of a new environment that holds both packages."""
    folder = tmp_path_factory.mktemp("wheel")
    # With the release build's compiler and depth of folder, ccache has every object already.
    build = ["wheel", "--quiet", "--no-deps", "--no-build-isolation", "-w", folder]
    build += ["--config-settings", "build-dir=build/wheel"]
    pip = [sys.executable, "-m", "pip"]
    subprocess.run([*pip, *build, ROOT, ROOT / "compat"], env={**os.environ, "CXX": "c++"}, check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
    install = ["--python", folder / "env/bin/python", "install", "--quiet", "--no-index"]
    subprocess.run([*pip, *install, *folder.glob("*.whl")], check=True)
    return folder / "env/bin"


@pytest.fixture
def run(installed, tmp_path, monkeypatch):
    monkeypatch.delenv("PINYON_PROGRAM", raising=False)

    def run(program, *words, stdin=""):
        done = subprocess.run(
            [installed / program, *words],
            cwd=tmp_path,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_the_wheel_carries_its_libraries(installed):
    lines = subprocess.run(["ldd", installed / "pinyon"], capture_output=True, text=True).stdout.splitlines()
    outside = {line.split(".so")[0].strip() for line in lines if "=>" in line and str(installed) not in line}
    assert "libc" in outside and outside <= {"libc", "libm", "libresolv"}


def test_functions_judge_kernels_on_one_warm_server(run):
    script = f"""
        import multiprocessing, os, pathlib, signal, subprocess, pinyon
        from concurrent.futures import ThreadPoolExecutor

        def servers():
            listed = subprocess.run(["pgrep", "-P", str(os.getpid())], capture_output=True, text=True)
            return listed.stdout.split()

        def digest(_=None):
            return str(pinyon.digest_report("changes.txt"))

        def refusal(*arguments):
            try:
                pinyon.call(*arguments)
            except pinyon.PinyonError as error:
                return str(error)

        folder = pathlib.Path({str(ROOT / "examples/softmax")!r})
        steps = []
        kernels = [folder / "reference.cpp", folder / "cached.cpp"]
        answer = pinyon.compare(kernels, check_performance=False, on_progress=steps.append)
        assert [k["verdict"] for k in answer["judgement"]] == ["correct", "wrong"] and steps
        first = servers()

        pathlib.Path("changes.txt").write_text("1\\t2\\tfirst.cpp\\n")
        with ThreadPoolExecutor(4) as pool:
            assert all("first.cpp" in text for text in pool.map(digest, range(40)))
        assert "missing.txt" in refusal("digest_report", {{"report_ref": "missing.txt"}})
        assert "digest_report" in refusal("digest_repor", {{}})
        assert servers() == first and len(first) == 1
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert all("first.cpp" in text for text in pool.map(digest, range(4)))

        os.mkdir("other")
        os.chdir("other")
        pathlib.Path("changes.txt").write_text("1\\t2\\tsecond.cpp\\n")
        assert "second.cpp" in digest()
        assert len(servers()) == 1 and servers() != first

        os.kill(int(servers()[0]), signal.SIGKILL)
        refusal("platform_capabilities", {{}})  # this one may have been sent before the end was seen
        assert "second.cpp" in digest()
        print("done")
    """
    assert run("python", "-c", textwrap.dedent(script)) == "done\n"


@pytest.mark.parametrize(
    ("command", "tool", "other"),
    [
        (["python", "-m", "Magpie.mcp"], "gap_analysis", "list_kernels"),
        (["perfdigest"], "list_kernels", "compare"),
        (["perfdigest-mcp"], "list_kernels", "compare"),
        (["roofp-mcp"], "generate_roofline", "compare"),
    ],
)
def test_old_servers_offer_their_own_tools(run, command, tool, other):
    answer = json.loads(run(*command, stdin=json.dumps(request("tools/list")) + "\n"))
    names = [entry["name"] for entry in answer["result"]["tools"]]
    assert tool in names and other not in names


def test_old_commands_work(run, tmp_path):
    (tmp_path / "k.hip").write_text("")
    for magpie in (["magpie"], ["python", "-m", "Magpie"]):
        report = json.loads(run(*magpie, "analyze", "k.hip", "-t", "true", "--no-perf", "--json"))
        assert report["judgement"][0]["verdict"] == "correct"
    analysis = json.loads(run("roofp", "--ideal-compute", "2 TFLOP/s", "--ideal-bandwidth", "1 TB/s"))
    assert analysis["roofs"]["ideal"]["ridge_point_flop_per_byte"] == 2
    assert (tmp_path / "roofline.svg").exists()
    assert run("roofp", "--version") == "roofp 0.2.3\n"


def test_old_modules_import(run):
    script = """
        import perfdigest
        from roofp import OperatorPoint, PlotRequest, RoofSpec
        roof = RoofSpec("peak", 8, 2, "red")
        plot = PlotRequest("title", roof, operators=[OperatorPoint("op", 6, 3)])
        print(plot.roofs[0].ridge_point, plot.operators[0].bandwidth)
        try:
            RoofSpec("peak", 8, 0, "red")
        except ValueError as error:
            print(error)
    """
    assert (
        run("python", "-c", textwrap.dedent(script)) == "4.0 2.0\nbandwidth must be a finite number above 0\n"
    )


def test_what_is_generated_is_current():
    subprocess.run([ROOT / "scripts/generate", "--check"], check=True)
