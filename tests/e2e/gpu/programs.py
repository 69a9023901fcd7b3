"""Stand-ins for the vendors' programs that need a GPU. Each refuses flags that the real one lacks, and
answers in its layout. A profiled command launches a kernel by printing `LAUNCH NAME NANOSECONDS [BUSY_PCT]`.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile

HERE = os.path.dirname(sys.argv[0])
with open(f"{HERE}/state.json") as file:
    STATE = json.load(file)
GPUS, QUIRKS = STATE["gpus"], STATE["quirks"]


class Once(argparse.Action):
    def __call__(self, parser, namespace, value, option=None):
        if getattr(namespace, self.dest) is not None:
            sys.exit(f"==ERROR== option '{option}' cannot be specified more than once.")
        setattr(namespace, self.dest, value)


def parse(words, values="", switches="", lists="", command=False):
    parser = argparse.ArgumentParser(allow_abbrev=False, add_help=False)
    for names, options in ((values, Once), (switches, "store_true")):
        for name in names.split():
            parser.add_argument(name, action=options)
    for name in lists.split():
        parser.add_argument(name, nargs="*")
    if command:
        parser.add_argument("command", nargs=argparse.REMAINDER)
    return parser.parse_args(words)


def write(path, text):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w") as file:
        file.write(text)


def change(index, **values):
    if QUIRKS.get("no_root"):
        print("Insufficient Permissions")
        sys.exit(4)
    if not QUIRKS.get("deaf"):
        GPUS[int(index)].update(values)
    write(f"{HERE}/state.new", json.dumps(STATE))
    os.replace(f"{HERE}/state.new", f"{HERE}/state.json")
    with open(f"{HERE}/changes.log", "a") as log:
        print(*sys.argv[1:], file=log)


def bus(index):
    return 0x10 * (index + 1)


# Management


def nvidia_smi(words):
    args = parse(words, "--query-gpu --query-compute-apps --format -i -pl -lgc -lmc", "-rgc -rmc")
    if args.query_compute_apps:
        assert args.query_compute_apps == "gpu_uuid,pid"
        print("".join(f"GPU-{i}abc, {pid}\n" for i, gpu in enumerate(GPUS) for pid in gpu["pids"]), end="")
    elif args.query_gpu:
        for index, gpu in enumerate(GPUS):
            print(", ".join(nvidia_field(index, gpu, name) for name in args.query_gpu.split(",")))
    elif args.pl:
        change(args.i, limit=float(args.pl))
    elif args.lgc or args.rgc:
        change(args.i, range=args.lgc and [int(end) for end in args.lgc.split(",")])
    else:
        print("Setting locked Memory clocks is not supported for GPU 00000000:10:00.0.")
        print("Treating as warning and moving on.\nAll done.")


def nvidia_field(index, gpu, name):
    fields = {
        "index": index,
        "name": "NVIDIA H100 80GB HBM3",
        "uuid": f"GPU-{index}abc",
        "pci.bus_id": f"00000000:{bus(index):02X}:00.0",
        "compute_cap": "9.0",
        "power.draw": "[N/A]" if QUIRKS.get("old") else "71.50",
        "power.limit": f"{gpu['limit']:.2f}",
        "power.default_limit": "700.00",
        "power.max_limit": "700.00",
        "clocks.current.graphics": gpu["range"][1] if gpu["range"] else 345,
        "clocks.max.graphics": 1980,
        "clocks.current.memory": 2619,
        "clocks.max.memory": 2619,
        "temperature.gpu": 33,
        "memory.total": 81920,
        "memory.used": gpu["used_mib"],
        "utilization.gpu": 0,
        "clocks_throttle_reasons.active": f"0x{gpu['throttle'] | 1:016X}",
    }
    if name not in fields or (name == "compute_cap" and QUIRKS.get("old")):
        print(f'Field "{name}" is not a valid field to query.\n')
        sys.exit(2)
    return str(fields[name])


def amount(value, unit):
    return {"value": value, "unit": unit}


def amd_smi_entry(verb, index, gpu):
    low, high = gpu["range"] or (500, 2100)
    if verb == "process":
        found = [{"pid": pid, "memory_usage": {"vram_mem": amount(4096, "B")}} for pid in gpu["pids"]]
        return {"process_list": [{"process_info": p} for p in found or ["No running processes detected"]]}
    if verb == "static":
        limit = {"max_power_limit": amount(750, "W"), "socket_power_limit": amount(gpu["limit"], "W")}
        old_limit = {name.removesuffix("_limit"): value for name, value in limit.items()}
        return {
            "asic": {"market_name": "AMD Instinct MI300X", "target_graphics_version": "gfx942"},
            "bus": {"bdf": f"0000:{bus(index):02x}:00.0"},
            "limit": old_limit if QUIRKS.get("old") else {"ppt0": limit},
            "vram": {"size": amount(196608, "MB")},
            "clock": {
                "sys": {"current_level": gpu["level"] or 0, "frequency_levels": {"Level 1": "2100 MHz"}}
            },
        }
    return {
        "usage": {"gfx_activity": amount(0, "%")},
        "power": {"socket_power": amount(140, "W"), "throttle_status": "N/A"},
        "clock": {
            "gfx_0": {
                "clk": amount(132, "MHz"),
                "min_clk": amount(low, "MHz"),
                "max_clk": amount(high, "MHz"),
            },
            "mem_0": {"clk": amount(900, "MHz"), "max_clk": amount(1300, "MHz")},
        },
        "temperature": {"edge": "N/A", "hotspot": amount(41, "C")},
        "perf_level": "AMDSMI_DEV_PERF_LEVEL_" + ("MANUAL" if gpu["range"] or gpu["level"] else "AUTO"),
        "mem_usage": {"used_vram": amount(gpu["used_mib"], "MB")},
        "throttle": {"ppt_violation_status": "ACTIVE" if gpu["throttle"] else "NOT ACTIVE"},
    }


def amd_smi(words):
    verb, *words = words
    if verb == "reset":
        args = parse(words, "--gpu", "--clocks --power-cap")
        return change(args.gpu, **({"range": None, "level": None} if args.clocks else {"limit": 750}))
    if verb != "set":
        assert parse(words, "", "--json").json
        entries = [{"gpu": i, **amd_smi_entry(verb, i, gpu)} for i, gpu in enumerate(GPUS)]
        print("WARNING: User is missing the following required groups: render.")
        return print(json.dumps(entries if QUIRKS.get("old") else {"gpu_data": entries}, indent=4))
    args = parse(words, "--gpu --perf-level", "", "--power-cap --clk-limit --clk-level")
    if args.power_cap and len(args.power_cap) != (1 if QUIRKS.get("old") else 2):
        argparse.ArgumentParser().error("argument -o/--power-cap: expected 2 arguments")
    if args.power_cap:
        change(args.gpu, limit=int(args.power_cap[-1]))
    elif args.clk_limit:
        ends = GPUS[int(args.gpu)]["range"] or [500, 2100]
        ends[args.clk_limit[1] == "max"] = int(args.clk_limit[2])
        change(args.gpu, range=ends)
    elif args.clk_level:
        change(args.gpu, level=int(args.clk_level[1]))


def rocm_smi(words):
    """A release from before --showmetrics."""
    shows = "power clocks temp productname maxpower use bus perflevel sclkrange mclkrange"
    switches = "--json --resetclocks --resetpoweroverdrive --show" + " --show".join(shows.split())
    args = parse(
        words,
        "-d --setpoweroverdrive --setsclk --autorespond",
        switches,
        "--showmeminfo --showpidgpus --setsrange",
    )
    if args.showpidgpus is not None:
        print("=== GPUs Indexed by PID ===")
        for index, gpu in enumerate(GPUS):
            print("".join(f"PID {pid} is using 1 DRM device(s):\n{index} \n" for pid in gpu["pids"]), end="")
    elif args.json:
        print(json.dumps({f"card{index}": rocm_smi_card(index, gpu) for index, gpu in enumerate(GPUS)}))
    elif args.setpoweroverdrive or args.resetpoweroverdrive:
        change(args.d, limit=int(args.setpoweroverdrive or 750))
    elif args.setsrange:
        assert args.autorespond == "y"
        change(args.d, range=[int(end) for end in args.setsrange])
    elif args.setsclk:
        change(args.d, level=int(args.setsclk))
    elif args.resetclocks:
        change(args.d, range=None, level=None)


def rocm_smi_card(index, gpu):
    return {
        "Temperature (Sensor junction) (C)": "41.0",
        "sclk clock speed:": "(132Mhz)",
        "sclk clock level:": str(gpu["level"] or 0),
        "mclk clock speed:": "(900Mhz)",
        "Performance Level": "manual" if gpu["range"] or gpu["level"] else "auto",
        "Max Graphics Package Power (W)": f"{gpu['limit']:.1f}",
        "Current Socket Graphics Package Power (W)": "140.0",
        "PCI Bus": f"0000:{bus(index):02X}:00.0",
        "VRAM Total Memory (B)": str(192 << 30),
        "VRAM Total Used Memory (B)": str(gpu["used_mib"] << 20),
        "Card Series": "AMD Instinct MI300X",
        "Valid sclk range": "{}Mhz - {}Mhz".format(*gpu["range"] or (500, 2100)),
    }


def rocminfo(words):
    """It counts the GPUs the other way round, as the runtime does on many machines."""
    assert not words
    print("*******\nAgent 1\n*******\n  Name:  AMD EPYC\n  Device Type:  CPU")
    for agent, index in enumerate(reversed(range(len(GPUS)))):
        print(f"*******\nAgent {agent + 2}\n*******\n  Name:  gfx942\n  Uuid:  GPU-{index}def")
        print(f"  Marketing Name:  AMD Instinct MI300X\n  BDFID:  {bus(index) << 8}\n  Compute Unit:  304")


# Profilers


def launches_of(command, trouble=""):
    if QUIRKS.get("hang"):
        os.execvp("sleep", ["sleep", "60"])
    result = subprocess.run(command[command[0] == "--" :], stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        sys.exit(trouble or result.returncode)
    lines = [line.split()[1:] for line in result.stdout.splitlines() if line.startswith("LAUNCH ")]
    return [(name, int(ns), float(busy[0] if busy else 50)) for name, ns, *busy in lines]


def ncu(words):
    flags = (
        "--target-processes --page --set --metrics --log-file --clock-control --cache-control --launch-count"
    )
    args = parse(words, flags, "--csv", command=True)
    assert args.csv and args.page == "raw" and args.set in (None, "basic", "detailed", "full")
    if QUIRKS.get("no_permission"):
        write(
            args.log_file,
            "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission to access counters\n",
        )
        sys.exit(1)
    launches = launches_of(args.command, "==ERROR== The application returned an error code (1).")
    share = "{}__throughput.avg.pct_of_peak_sustained_elapsed".format
    values = {
        "gpu__time_duration.sum": ("ns", lambda ns, busy: f"{ns:,}"),
        share("sm"): ("%", lambda ns, busy: busy / 10),
        share("gpu__dram").replace("__th", "_th"): ("%", lambda ns, busy: busy),
        "smsp__inst_executed.sum": ("inst", lambda ns, busy: 4096),
    }
    names = list(values) if args.set else args.metrics.split(",")
    rows = [["ID", "Process ID", "Process Name", "Host Name", "Kernel Name", "Context", "Stream", *names]]
    rows.append([""] * 7 + [values[name][0] for name in names])
    for number, (kernel, *figures) in enumerate(launches):
        rows.append([number, 7, "test", "127.0.0.1", kernel, 1, 7, *(values[n][1](*figures) for n in names)])
    table = "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)
    write(
        args.log_file,
        "==PROF== Connected\n" + (table if launches else "==WARNING== No kernels were profiled.\n"),
    )


def dispatch_table(launches):
    rows = [("__amd_rocclr_fillBufferAligned", 9_000_000, 0), *launches]
    lines = [f'{number},"{name}",1000,{1000 + ns}\n' for number, (name, ns, _) in enumerate(rows)]
    return "Dispatch_ID,Kernel_Name,Start_Timestamp,End_Timestamp\n" + "".join(lines)


def rocprofv3(words):
    end = words.index("--")
    args = parse(words[:end], "--output-format -d", "--kernel-trace --stats", "--pmc")
    assert args.kernel_trace and args.output_format == "csv"
    if launches := launches_of(words[end:]):
        write(f"{args.d}/host/7_kernel_trace.csv", dispatch_table(launches))


def rocprof_compute(words):
    verb, *words = words
    if verb == "profile":
        end = words.index("--")
        args = parse(words[:end], "-n -p --device", "--no-roof", "-b")
        launches = launches_of(shlex.split(" ".join(words[end:])))
        write(f"{args.p}/pmc_perf.csv", dispatch_table(launches))
        return write(f"{args.p}/busy", str(launches[0][2] if launches else 0))
    args = parse(
        words,
        "-p --decimal " + ("--save-dfs" if QUIRKS.get("old") else "--output-format --output-name"),
        "",
        "-b",
    )
    with open(f"{args.p}/busy") as file:
        busy = file.read()
    folder = "./" + (args.save_dfs if QUIRKS.get("old") else args.output_name)
    if QUIRKS.get("views"):
        values = [
            ("2.1.3,MFMA FLOPs (F16),Gflop", {"Avg": 7.5, "Peak": 1000, "Percent of Peak": busy}),
            ("11.1.0,VALU Utilization,Pct", {"Avg": 2, "Peak": 100, "Percent of Peak": 2}),
            ("2.1.7,Active CUs,Cus", {"Avg": 76, "Peak": 304, "Percent of Peak": 25}),
            ("2.1.9,VALU Utilization,Pct", {"Avg": 1, "Peak": 100, "Percent of Peak": 1}),
            ("2.1.20,L2-Fabric Read Latency,Cycles", {"Avg": ""}),
            ("5.1.0,CPF Utilization,Pct", {"Avg": 9}),
            ("10.1.0,VALU,Instr per wave", {"Avg": 64, "Min": 1, "Max": 99}),
        ]
        rows = [f"{metric},,{name},{value}\n" for metric, each in values for name, value in each.items()]
        head = "metric_id,metric_name,unit,sub_table_name,value_name,value\n"
        return write(f"{folder}/workload_metric.csv", head + "".join(rows))
    head = "Metric,Avg,Unit,Peak,Pct of Peak\n"
    rows = f"MFMA FLOPs (F16),7.5,Gflop,1000,{busy}\nActive CUs,76,Cus,304,25\nVALU Utilization,1,Pct,100,1\n"
    write(f"{folder}/2.1_Speed-of-Light.csv", head + rows + "L2-Fabric Read Latency,,Cycles,,\n")
    write(f"{folder}/11.1_Speed-of-Light.csv", head + "VALU Utilization,2,Pct,100,2\n")
    write(
        f"{folder}/10.1_Overall_Instruction_Mix.csv", "Metric,Avg,Min,Max,Unit\nVALU,64,1,99,Instr per wave\n"
    )


def metrix(words):
    assert words[0] == "profile" and words[-2] == "--"
    args = parse(
        words[1:-2],
        "--output --num-replays --timeout --profile --metrics --kernel --top",
        "--aggregate --time-only",
    )
    assert not (args.profile and args.metrics)
    launches = launches_of(shlex.split(words[-1]))
    if not launches:
        sys.exit("WARNING: No kernels profiled")

    def spread(value):
        return {"min": value, "max": value, "avg": value}

    kernels = {
        name if args.aggregate else f"dispatch_{number}:{name}": {
            "duration_us": spread(ns / 1000),
            "metrics": {} if args.time_only else {"memory.hbm_bandwidth_utilization": spread(busy)},
        }
        for number, (name, ns, busy) in enumerate(launches)
    }
    write(args.output, json.dumps(kernels, indent=2))


# Checkers


def accordo(words):
    """A program's output stands for its kernel's arrays."""
    flags = "--kernel-name --ref-binary --opt-binary --atol --rtol --timeout --working-dir --log-level"
    args = parse(words[1:], flags + " --kernel-args", "--equal-nan")
    tempfile.NamedTemporaryFile(dir="/tmp").close()  # the real one's pipes are there
    print("KernelDB {loaded}")
    try:
        expected, seen = (
            float(subprocess.check_output([b], cwd=args.working_dir))
            for b in (args.ref_binary, args.opt_binary)
        )
    except OSError as error:
        print(json.dumps({"error": f"Unexpected error: {error}"}))
        sys.exit(1)
    difference = abs(expected - seen)
    mismatches = [] if difference <= float(args.atol) else [{"arg_name": "out", "max_difference": difference}]
    arrays = int(args.kernel_name == "scale")
    print(
        json.dumps(
            {"is_valid": not mismatches, "num_arrays_validated": arrays, "mismatches": mismatches}, indent=2
        )
    )


def compute_sanitizer(words):
    """A launch of a kernel that is named after a tool upsets that tool."""
    args = parse(words, "--tool --target-processes --log-file", command=True)
    reports = {
        "memcheck": ["Invalid __global__ write of size 4 bytes", "    at scale(float *)+0x90 in k.cu:7"],
        "racecheck": [
            "Error: Race reported between Write access at scale(float *)+0x90 in k.cu:9",
            "    and Read access at scale(float *)+0xa0 in k.cu:10 [32 hazards]",
        ],
        "synccheck": [
            "Barrier error detected. Divergent thread(s) in warp",
            "    at scale(float *)+0x30 in k.cu:12",
        ],
    }
    names = [name for name, *_ in launches_of(args.command)]
    lines = reports[args.tool] + [""] if args.tool in names else []
    lines.append(f"ERROR SUMMARY: {len(lines) // 3} errors")
    if not names:
        lines = ["Error: Target application terminated before first instrumented API call"]
    write(args.log_file, "".join(f"========= {line}\n" for line in ["COMPUTE-SANITIZER", *lines]))
    sys.exit(0 if names else 255)


def perf(words):
    sys.exit("Error:\nAccess to performance monitoring is limited.\nperf_event_paranoid setting is 3:")


def main(name):
    globals()[name.replace("-", "_")](sys.argv[1:])
