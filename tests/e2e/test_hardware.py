"""Devices, their settings, idle selection, locks and the monitor, against stand-in programs."""

import json
import os
import signal
import subprocess

import pytest
import yaml
from conftest import firm_warnings, wait_until
from vendors import Machine, gpu

SHOW_DEVICES = 'echo "$CUDA_VISIBLE_DEVICES/$ROCR_VISIBLE_DEVICES/$HIP_VISIBLE_DEVICES" > seen'
PINNED = {"power": {"limit_watts": 500}, "frequency": {"gpu_clock_mhz": [1400, 1410]}}
MANAGERS = [("nvidia-smi", {}), ("amd-smi", {}), ("amd-smi", {"old": True}), ("rocm-smi", {})]


def words_for(pinyon, test, kind="cuda", **section):
    pinyon.write("k.txt", "")
    config = pinyon.write("config.yaml", yaml.safe_dump({"gpu": section}))
    return ["-c", config, "analyze", "k.txt", "--type", kind, "-t", test]


def start(pinyon, machine, words):
    return subprocess.Popen(
        [pinyon.program, *words, "--no-perf", "-v"],
        cwd=pinyon.folder,
        env={**os.environ, **machine.env},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_no_gpu_is_an_ordinary_answer(pinyon):
    env = Machine(pinyon, "").env
    pinyon.write("machine/nvidia-smi", "#!/bin/sh\necho No devices were found; exit 6").chmod(0o755)
    text = pinyon.run("hardware", env=env).stdout
    assert "No GPU was found" in text and "FLOP/s" in text and "No devices were found" in text
    answer = pinyon.call("hardware_spec", env=env)
    assert (answer["gpu_count"], answer["gpu"]["vendor"], answer["gpu"]["temperature"]) == (
        0,
        "UNKNOWN",
        None,
    )
    assert answer["cpu"]["peaks"]["flops_per_s"]["fp32"] > 0
    assert pinyon.call("configure_gpu", env=env, reset=True)["results"] == {}
    pinyon.run("hardware", "--reset", env=env, code=1)


@pytest.mark.parametrize("old", [False, True])
def test_nvidia_devices(pinyon, old):
    env = Machine(pinyon, "nvidia-smi", [gpu(), gpu(used_mib=2048, throttle=0x44)], old=old).env
    second = pinyon.call("hardware_spec", env=env, device_id=1)["gpu"]
    expected = {
        "architecture": None if old else "sm_90",
        "power_current_watts": None if old else 71.5,
        "gpu_clock_max": 1980,
        "memory_total_gb": 80,
        "memory_used_gb": 2,
        "throttling": ["power cap", "thermal slowdown"],
    }
    assert {key: second[key] for key in expected} == expected
    assert second["peaks"]["bytes_per_s"]["dram"] == pytest.approx(3.35e12, rel=0.01)
    assert "there is no GPU 2" in pinyon.call("hardware_spec", env=env, code=2, device_id=2)["error"]
    assert "not visible" in pinyon.run("hardware", env={**env, "CUDA_VISIBLE_DEVICES": "1"}).stdout


@pytest.mark.parametrize(("program", "quirks"), MANAGERS[1:])
def test_amd_devices(pinyon, program, quirks):
    env = Machine(pinyon, program + " rocminfo", [gpu(), gpu(limit=600)], **quirks).env
    second = pinyon.call("hardware_spec", env=env, include_all=True)["gpus"]["1"]
    keys = ["architecture", "power_limit_watts", "gpu_clock_current", "temperature", "memory_total_gb"]
    assert [second[key] for key in keys] == ["gfx942", 600, 132, 41, 192]
    assert (second["compute_spec"]["gpu_uuid"], second["compute_spec"]["compute_units"]) == ("GPU-1def", 304)


def test_real_answers_of_amds_programs(pinyon, shared):
    def spec(**files):
        env = Machine(pinyon, "").env
        for program in ("amd-smi", "rocm-smi", "rocminfo"):
            file = files.get(program.replace("-", "_"))
            script = f"cat {shared}/corpus/amd/devices/{file}" if file else "exit 1"
            pinyon.write(f"machine/{program}", "#!/bin/sh\n" + script).chmod(0o755)
        return pinyon.call("hardware_spec", env=env)["gpu"]

    card = spec(rocm_smi="rocm-smi_rx7800xt.json", rocminfo="rocminfo_rx7800xt.txt")
    assert (card["device_name"], card["architecture"], card["temperature"]) == (
        "AMD Radeon RX 7800 XT",
        "gfx1101",
        45,
    )
    keys = ["compute_units", "l1_cache_kb", "lds_size_kb", "max_workgroup_size_xyz", "isa_name"]
    assert [card["compute_spec"][key] for key in keys] == [
        60,
        32,
        64,
        [1024] * 3,
        "amdgcn-amd-amdhsa--gfx1101",
    ]
    card = spec(rocm_smi="rocm-smi_mi100.json")
    assert (card["gpu_clock_current"], card["mem_clock_current"], card["power_limit_watts"]) == (
        300,
        1200,
        290,
    )
    card = spec(amd_smi="amd-smi_static_mi355x.json")
    assert (card["architecture"], card["power_max_watts"], card["gpu_clock_max"]) == ("gfx950", 1400, 2400)


@pytest.mark.parametrize(("program", "quirks"), MANAGERS)
def test_configure_gpu_sets_and_resets(pinyon, program, quirks):
    machine = Machine(pinyon, program, [gpu(), gpu()], **quirks)
    answer = pinyon.call(
        "configure_gpu", env=machine.env, device_ids=[1], power_limit_watts=500, gpu_clock_mhz=[900, 1200]
    )
    assert (answer["action"], answer["results"]) == ("configure", {"1": True})
    assert machine.gpus() == [gpu(), gpu(limit=500, range=[900, 1200])]
    assert pinyon.json("hardware", "--reset", "--device", 1, env=machine.env)["results"] == {"1": True}
    assert machine.gpus()[1] == gpu(limit=700 if program == "nvidia-smi" else 750)


@pytest.mark.parametrize(
    ("quirks", "arguments", "detail"),
    [
        ({"deaf": True}, {"power_limit_watts": 500}, "the limit reads 700 W"),
        ({"no_root": True}, {"gpu_clock_mhz": [300, 1200]}, "needs root"),
        ({}, {"mem_clock_mhz": [2619, 2619]}, "not supported"),
    ],
)
def test_a_setting_that_did_not_take_is_not_done(pinyon, quirks, arguments, detail):
    answer = pinyon.call("configure_gpu", env=Machine(pinyon, "nvidia-smi", **quirks).env, **arguments)
    assert answer["results"] == {"0": False} and detail in answer["changes"][0]["detail"]


@pytest.mark.parametrize(("program", "quirks"), MANAGERS)
def test_settings_hold_during_a_run_and_are_restored(pinyon, program, quirks):
    machine = Machine(pinyon, program, [gpu(), gpu(limit=650)], **quirks)
    kind = "cuda" if program == "nvidia-smi" else "hip"
    hardware = {"default": PINNED, "per_gpu": {1: {"power": {"limit_watts": 400}}}}
    words = words_for(pinyon, "cp machine/state.json seen; exit 1", kind, device_ids=[1], hardware=hardware)
    report = pinyon.json(*words, env=machine.env, code=1)
    assert json.loads((pinyon.folder / "seen").read_text())["gpus"] == [
        gpu(),
        gpu(limit=400, range=[1400, 1410]),
    ]
    assert [change["done"] for change in report["gpu_settings"]] == [True, True]
    assert (machine.gpus(), report["warnings"]) == ([gpu(), gpu(limit=650)], [])


def test_nothing_is_set_unless_asked_and_a_lock_made_before_stays(pinyon):
    machine = Machine(pinyon, "nvidia-smi")
    for hardware in ({"enabled": False, "default": PINNED}, {"default": {"power": {"limit_watts": None}}}):
        pinyon.run(*words_for(pinyon, "true", hardware=hardware), "--no-perf", env=machine.env)
    assert machine.changes() == []
    kept = {"default": {"frequency": {"gpu_clock_mhz": [900, 900]}}, "reset_after_benchmark": False}
    for hardware in (kept, {"default": PINNED}):
        pinyon.run(*words_for(pinyon, "true", hardware=hardware), "--no-perf", env=machine.env)
        assert machine.gpus() == [gpu(range=[900, 900])]
    words = words_for(pinyon, "true", hardware={"default": {"frequency": {"gpu_clock_mhz": [2, 1]}}})
    assert "config.yaml:" in pinyon.run(*words, env=machine.env, code=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_settings_are_restored_after_a_signal(pinyon, number):
    machine = Machine(pinyon, "nvidia-smi")
    with start(
        pinyon, machine, words_for(pinyon, "touch started; sleep 60", hardware={"default": PINNED})
    ) as run:
        wait_until((pinyon.folder / "started").exists)
        assert pinyon.call("configure_gpu", env=machine.env, reset=True)["results"] == {"0": False}
        assert machine.gpus() == [gpu(limit=500, range=[1400, 1410])]
        run.send_signal(number)
    if number == signal.SIGKILL:
        assert machine.gpus() != [gpu()]
        assert "they are restored" in " ".join(pinyon.run("hardware", env=machine.env).stdout.split())
    assert machine.gpus() == [gpu()]


@pytest.mark.parametrize(
    ("programs", "variables", "seen"),
    [
        ("nvidia-smi", {}, "2//"),
        ("nvidia-smi", {"CUDA_VISIBLE_DEVICES": "0,1"}, "1//"),
        ("nvidia-smi", {"CUDA_VISIBLE_DEVICES": "GPU-3a"}, "3//"),
        ("nvidia-smi", {"CUDA_VISIBLE_DEVICES": ""}, "//"),
        ("amd-smi rocminfo", {}, "/1/0"),
        ("rocm-smi", {"ROCR_VISIBLE_DEVICES": "3,0,1", "HIP_VISIBLE_DEVICES": "1,2"}, "/1/0"),
    ],
)
def test_an_idle_visible_device_is_chosen(pinyon, programs, variables, seen):
    machine = Machine(pinyon, programs, [gpu(pids=[77]), gpu(used_mib=900), gpu(), gpu()])
    words = words_for(pinyon, SHOW_DEVICES, "cuda" if "nvidia" in programs else "hip")
    report = pinyon.json(*words, "--no-perf", env={**machine.env, **variables})
    assert ((pinyon.folder / "seen").read_text().strip(), report["warnings"]) == (seen, [])


def test_two_runs_never_share_a_device(pinyon):
    machine = Machine(pinyon, "nvidia-smi", [gpu(), gpu()])
    test = (
        "mkdir on$CUDA_VISIBLE_DEVICES && until [ -e go ]; do sleep 0.02; done; rmdir on$CUDA_VISIBLE_DEVICES"
    )
    words = words_for(pinyon, test)
    runs = [start(pinyon, machine, words) for _ in range(2)]
    try:
        wait_until(lambda: len(list(pinyon.folder.glob("on?"))) == 2)
        runs.append(start(pinyon, machine, words))
        assert "waiting for another pinyon" in runs[2].stderr.readline()
    finally:
        pinyon.write("go", "")
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0, 0]


@pytest.mark.parametrize(("program", "kind"), [("nvidia-smi", "cuda"), ("amd-smi", "hip")])
def test_a_throttled_or_shared_measurement_says_so(pinyon, program, kind):
    machine = Machine(pinyon, program, [gpu(throttle=4, pids=[77])])
    report = pinyon.json(*words_for(pinyon, "true", kind), "--profiler", "none", env=machine.env)
    (entry,), (watched,) = report["judgement"], report["gpu_monitor"]
    assert entry["throttled"] and "throttled (power cap)" in entry["findings"][0]["message"]
    assert watched["throttled_samples"] == watched["sample_count"] > 0 and watched["power_watts"]["avg"] > 70
    assert "in use by process 77" in firm_warnings(report)[0]
