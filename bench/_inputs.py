"""Generates pinyon's inputs at any size, each with one thing for every row that it is given."""

import json
import sqlite3
import struct
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

Rows = list[tuple[str, int]]  # distinct names, each with microseconds
File = str | bytes
Content = File | dict[str, File]  # or a folder's files
Event = dict[str, Any]

NCU_DURATION = "gpu__time_duration.sum"
NCU_COUNTERS = {
    "dram__bytes_read.sum": 3000,
    "dram__bytes_write.sum": 1000,
    **{f"smsp__sass_thread_inst_executed_op_{op}_pred_on.sum": 9000 for op in ("fadd", "fmul", "ffma")},
}
AMD_COUNTERS = [
    *(f"SQ_INSTS_VALU_{op}_F32" for op in ("ADD", "MUL", "TRANS", "FMA")),
    *("TCC_EA0_RDREQ_sum", "TCC_EA0_RDREQ_32B_sum", "TCC_EA0_WRREQ_sum", "TCC_EA0_WRREQ_64B_sum"),
    "TCC_BUBBLE_sum",
]
DISPATCH = ["Dispatch_Id", "Kernel_Name", "Start_Timestamp", "End_Timestamp"]


def make_rows(count: int, later: bool = False) -> Rows:
    """Names of one length, in no order. A later run has other times, and one in eight names is new."""
    scattered = ((i * 7919 + 13) % 1_000_003 for i in range(count))
    return [
        (f"{'next' if later and i % 8 == 7 else 'unit'}_{number:07}", 100 + number % 800 + 50 * later)
        for i, number in enumerate(scattered)
    ]


def write(path: Path, content: Content) -> int:
    """Returns the bytes written."""
    if isinstance(content, dict):
        return sum(write(path / name, file) for name, file in content.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.write_bytes(content.encode() if isinstance(content, str) else content)


def kernel(name: str) -> str:
    return f"void app::{name}<float, 128>(float const*, float*)"


def definition(name: str) -> str:
    return f"__global__ void {name}(float* x) {{ x[0] = 1; }}\n"


def lines(texts: Iterable[str]) -> str:
    return "\n".join(texts) + "\n"


def table(header: Sequence[str], records: Iterable[Sequence[object]]) -> str:
    return lines('"' + '","'.join(map(str, cells)) + '"' for cells in (header, *records))


def database(tables: dict[str, Sequence[Sequence[object]]]) -> bytes:
    """SQLite, from each table's definition and records."""
    with tempfile.NamedTemporaryFile() as file:
        with closing(sqlite3.connect(file.name)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            for schema, records in tables.items():
                connection.execute(f"CREATE TABLE {schema}")
                marks = ",".join("?" * len(records[0]))
                name = schema.partition("(")[0]
                connection.executemany(f"INSERT INTO {name} VALUES ({marks})", records)
        return Path(file.name).read_bytes()


# NVIDIA


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def ncu_file(rows: Rows, counters: dict[str, int]) -> bytes:
    def record(data: bytes) -> bytes:
        return struct.pack("<I", len(data)) + data

    def metric(index: int, value: int) -> bytes:
        return field(13, field(1, index) + field(2, field(5, value)))

    names = b"".join(field(1, name.encode()) for name in (NCU_DURATION, *counters))
    shared = b"".join(metric(i, value) for i, value in enumerate(counters.values(), 1))
    parts = [b"NVR\0", record(field(1, 7))]
    for name, us in rows:
        result = record(field(7, kernel(name).encode()) + metric(0, 1000 * us) + shared)
        parts += [record(field(2, 1) + field(5, len(result))), result]
    return b"".join([*parts, record(field(4, names))])


def ncu_rep(rows: Rows) -> Content:
    return ncu_file(rows, NCU_COUNTERS)


def ncu_rep_metrics(rows: Rows) -> Content:
    return ncu_file(rows[:4], {f"sm__{name}.sum": value for name, value in rows})


def ncu_details(rows: Rows, counters: dict[str, int]) -> str:
    others = [(name, "byte" if "bytes" in name else "inst", value) for name, value in counters.items()]
    return table(
        ["ID", "Kernel Name", "Section Name", "Metric Name", "Metric Unit", "Metric Value"],
        (
            (i, kernel(name), "Metrics", *metric)
            for i, (name, us) in enumerate(rows)
            for metric in ((NCU_DURATION, "us", us), *others)
        ),
    )


def ncu_csv(rows: Rows) -> Content:
    return ncu_details(rows, NCU_COUNTERS)


def ncu_csv_metrics(rows: Rows) -> Content:
    return ncu_details(rows[:4], {f"sm__{name}.sum": value for name, value in rows})


def ncu_csv_columns(rows: Rows) -> Content:
    values = [value for _, value in rows]
    return table(
        ["ID", "Kernel Name", NCU_DURATION, *(f"sm__{name}.sum" for name, _ in rows)],
        [["", "", "us", *["inst"] * len(rows)]]
        + [[i, kernel(name), us, *values] for i, (name, us) in enumerate(rows[:4])],
    )


def ncu_text(rows: Rows) -> Content:
    rule = "    --------------- ----------- ------------"
    return lines(
        f"  {kernel(name)} (64, 1, 1)x(32, 1, 1), Context 1, Stream 7, Device 0, CC 9.0\n"
        f"    Section: GPU Speed Of Light Throughput\n{rule}\n"
        f"    Metric Name     Metric Unit Metric Value\n{rule}\n"
        f"    Duration                 us {us:12.2f}\n"
        f"    DRAM Throughput           %        40.25\n{rule}\n"
        for name, us in rows
    )


def nsys_sqlite(rows: Rows) -> Content:
    return database(
        {
            "StringIds(id INTEGER PRIMARY KEY, value)": list(enumerate(kernel(name) for name, _ in rows)),
            'CUPTI_ACTIVITY_KIND_KERNEL(start, "end", deviceId, demangledName)': [
                (i * 10**6, i * 10**6 + 1000 * us, 0, i) for i, (_, us) in enumerate(rows)
            ],
        }
    )


def nsys_stats(rows: Rows) -> Content:
    header = ["Time (%)", "Total Time (ns)", "Instances", "Name"]
    return table(header, (("0.1", 1000 * us, 2, kernel(name)) for name, us in rows))


def nvprof(rows: Rows) -> Content:
    return (
        "==9== Profiling result:\n"
        "            Type  Time(%)      Time     Calls       Avg       Min       Max  Name\n"
    ) + lines(
        f"{'' if i else 'GPU activities:':>16}    0.01%  {us}.00us         1{f'  {us}.00us' * 3}  "
        + kernel(name)
        for i, (name, us) in enumerate(rows)
    )


def nvprof_metrics(rows: Rows) -> Content:
    return "==9== Profiling result:\n==9== Metric result:\n" + table(
        ["Device", "Kernel", "Invocations", "Metric Name", "Metric Description", "Min", "Max", "Avg"],
        (("Tesla K80 (0)", kernel(name), 1, "flop_count_sp", "FLOPs", us, us, us) for name, us in rows),
    )


def sanitizer(rows: Rows) -> Content:
    findings = lines(
        "========= Invalid __global__ read of size 4 bytes\n"
        f"=========     at {name}(float *)+0x70 in k.cu:{line}\n"
        "=========     by thread (1,0,0) in block (0,0,0)\n========="
        for name, line in rows
    )
    return f"========= COMPUTE-SANITIZER\n{findings}========= ERROR SUMMARY: {len(rows)} errors\n"


def ptxas(rows: Rows) -> Content:
    return lines(
        f"ptxas info    : Compiling entry function '_Z{len(name)}{name}Pf' for 'sm_90'\n"
        f"ptxas info    : Function properties for _Z{len(name)}{name}Pf\n"
        f"    0 bytes stack frame, {number} bytes spill stores, 0 bytes spill loads\n"
        "ptxas info    : Used 32 registers, 380 bytes cmem[0]"
        for name, number in rows
    )


# AMD


def hipcc(rows: Rows) -> Content:
    return lines(
        f"k.hip:1:1: remark: {remark} [-Rpass-analysis=kernel-resource-usage]"
        for name, number in rows
        for remark in (f"Function Name: _Z{len(name)}{name}Pf", "    VGPRs: 32", f"    VGPRs Spill: {number}")
    )


def dispatches(rows: Rows, counters: Sequence[str] = ()) -> str:
    values = [64] * len(counters)
    return table(
        [*DISPATCH, *counters],
        ((i, kernel(name), 10**9, 10**9 + 1000 * us, *values) for i, (name, us) in enumerate(rows)),
    )


def counter_collection(rows: Rows, counters: Sequence[str]) -> str:
    return table(
        [*DISPATCH, "Counter_Name", "Counter_Value"],
        (
            (i, kernel(name), 10**9, 10**9 + 1000 * us, counter, 64)
            for i, (name, us) in enumerate(rows)
            for counter in counters
        ),
    )


def rocprof_csv(rows: Rows) -> Content:
    return {
        "9_kernel_trace.csv": dispatches(rows),
        "9_counter_collection.csv": counter_collection(rows, ["SQ_WAVES"]),
    }


def rocprof_counters(rows: Rows) -> Content:
    return counter_collection(rows[:4], [name for name, _ in rows])


def rocprof_processes(rows: Rows) -> Content:
    return {f"{10000 + i}_kernel_trace.csv": dispatches([row]) for i, row in enumerate(rows)}


def rocprof_json(rows: Rows) -> Content:
    run = {
        "agents": [{"id": {"handle": 8}, "type": 2, "name": "gfx942", "product_name": "MI300X"}],
        "kernel_symbols": [
            {"kernel_id": i, "formatted_kernel_name": kernel(name)} for i, (name, _) in enumerate(rows)
        ],
        "buffer_records": {
            "kernel_dispatch": [
                {
                    "start_timestamp": 1000,
                    "end_timestamp": 1000 + 1000 * us,
                    "dispatch_info": {"kernel_id": i, "dispatch_id": i, "agent_id": {"handle": 8}},
                }
                for i, (_, us) in enumerate(rows)
            ]
        },
    }
    return json.dumps({"rocprofiler-sdk-tool": [run]})


def rocprof_db(rows: Rows) -> Content:
    return database(
        {
            "rocpd_metadata(tag, value)": [("schema_version", 3)],
            'kernels(guid, dispatch_id, name, start, "end")': [
                ("a", i, kernel(name), 1000, 1000 + 1000 * us) for i, (name, us) in enumerate(rows)
            ],
            "counters_collection(guid, dispatch_id, kernel_name, counter_name, value)": [
                ("a", i, kernel(name), "VALUBusy", 30.0) for i, (name, _) in enumerate(rows)
            ],
        }
    )


def workload(rows: Rows, counters: Sequence[str] = AMD_COUNTERS) -> Content:
    return {
        "pmc_perf.csv": dispatches(rows, counters),
        "timestamps.csv": dispatches(rows),
        "sysinfo.csv": "gpu_model,gpu_arch,cu_per_gpu,num_xcd\nMI300X,gfx942,304,8\n",
    }


def workload_columns(rows: Rows) -> Content:
    return workload(rows[:4], [name for name, _ in rows])


def metrix(rows: Rows) -> Content:
    metrics = {"memory.bytes_transferred_hbm": {"avg": 4e6}, "compute.total_flops": {"avg": 8e6}}
    return json.dumps({kernel(name): {"duration_us": {"avg": us}, "metrics": metrics} for name, us in rows})


# Apple


def metal(rows: Rows) -> Content:
    passes = [{"name": name, "duration_us": us, "metrics": {"ALU Limiter": 80}} for name, us in rows]
    return json.dumps({"device": "M4", "passes": passes})


def metal_metrics(rows: Rows) -> Content:
    return json.dumps({"passes": [{"name": "pass", "duration_us": 5, "metrics": dict(rows)}]})


def xctrace(rows: Rows) -> Content:
    columns = "<col><mnemonic>weight</mnemonic></col><col><mnemonic>stack</mnemonic></col>"
    samples = lines(
        f'<row><weight id="{3 * i + 1}">{1000 * us}</weight>'
        f'<backtrace id="{3 * i + 2}"><frame id="{3 * i + 3}" name="{name}"/></backtrace></row>'
        for i, (name, us) in enumerate(rows)
    )
    node = f'<node><schema name="time-profile">{columns}</schema>{samples}</node>'
    return f'<?xml version="1.0"?>\n<trace-query-result>{node}</trace-query-result>\n'


# CPUs and benchmarks


def perf_stat(rows: Rows) -> Content:
    return lines(
        f" Performance counter stats for './{name}':\n\n"
        f"    {us}000      cycles\n\n    0.{us}000000 seconds time elapsed\n"
        for name, us in rows
    )


def perf_stat_events(rows: Rows) -> Content:
    return lines(f"{count},,{name},1000,100.00,," for name, count in rows)


def perf_report(rows: Rows) -> Content:
    return (
        "# Samples: 9K of event 'cpu-clock'\n# Event count (approx.): 9000000000\n"
        "# Overhead  Samples  Command  Shared Object  Symbol\n"
        "# ........  .......  .......  .............  ......\n"
    ) + lines(f"     0.01%  {samples:7}  app      app            [.] {name}" for name, samples in rows)


def criterion(rows: Rows) -> Content:
    return {
        f"{name}/new/estimates.json": json.dumps({"mean": {"point_estimate": 1000 * us}}) for name, us in rows
    }


def google_benchmark(rows: Rows) -> Content:
    runs = [
        {"name": name, "run_type": "iteration", "real_time": us, "cpu_time": us, "time_unit": "us"}
        for name, us in rows
    ]
    return json.dumps({"context": {}, "benchmarks": runs})


def nvbench(rows: Rows) -> Content:
    tag = "nv/cold/time/gpu/mean"
    states = [
        {"name": name, "summaries": [{"tag": tag, "data": [{"name": "value", "value": f"{us}e-6"}]}]}
        for name, us in rows
    ]
    return json.dumps({"devices": [{"name": "A100"}], "benchmarks": [{"name": "copy", "states": states}]})


def hyperfine(rows: Rows) -> Content:
    results = [{"command": name, "mean": us / 1e6, "times": [us / 1e6] * 3} for name, us in rows]
    return json.dumps({"results": results})


def serving(rows: Rows) -> Content:
    """Each run has a throughput alone, so it gives one row."""
    return lines(
        json.dumps({"hw": name, "completed": 9, "output_throughput": rate, "request_throughput": 2})
        for name, rate in rows
    )


def serving_keys(rows: Rows) -> Content:
    return json.dumps({"output_throughput": 100, "request_throughput": 2, **dict(rows)})


def judged(rows: Rows) -> Content:
    entry = {"verdict": "correct", "device": "H100 SXM", "flops": 8e6, "bytes": 4e6, "findings": []}
    entries = [
        {"id": name, **entry, "time_us": {"median": us, "low": us - 1, "high": us + 1}} for name, us in rows
    ]
    return json.dumps({"mode": "analyze", "judgement": entries})


# Builds


def clang_trace(rows: Rows) -> Content:
    phases = ("Source", "InstantiateClass", "OptFunction")
    events = [
        {"ph": "X", "pid": 1, "tid": 1, "name": phases[i % 3], "ts": 1000 * i, "dur": us}
        | {"args": {"detail": name}}
        for i, (name, us) in enumerate(rows)
    ]
    return json.dumps({"traceEvents": events})


def clang_folder(rows: Rows) -> Content:
    return {f"{row[0]}.cpp.json": str(clang_trace([row])) for row in rows}


def cmake_profile(rows: Rows) -> Content:
    events: list[Event] = []
    for i, (name, us) in enumerate(rows):
        args = {"functionArgs": "", "location": f"{name}.cmake:1"}
        events.append({"ph": "B", "pid": 1, "tid": 0, "name": name, "ts": 1000 * i, "args": args})
        events.append({"ph": "E", "pid": 1, "tid": 0, "ts": 1000 * i + us})
    return json.dumps(events)


def ninja_log(rows: Rows) -> Content:
    return "# ninja log v5\n" + lines(
        f"{1000 + i - ms}\t{1000 + i}\t1\t{name}.o\t{i:016x}" for i, (name, ms) in enumerate(rows)
    )


def cargo(rows: Rows) -> Content:
    messages = [
        {"reason": "compiler-message", "package_id": f"path+file:///{name}#1.0.0"}
        | {"message": {"level": "warning"}}
        for name, _ in rows
    ]
    return lines(map(json.dumps, [*messages, {"reason": "build-finished", "success": True}]))


def gha_log(rows: Rows) -> Content:
    start = datetime(2026, 1, 1)
    return lines(
        f"job\t{name}\t{start + timedelta(seconds=i):%Y-%m-%dT%H:%M:%S}.{ms:03}0000Z a line"
        for i, (name, length) in enumerate(rows)
        for ms in (0, length)
    )


def numstat(rows: Rows) -> Content:
    return lines(f"{added}\t1\tsrc/{name}.cpp" for name, added in rows)


# Traces


def span(cat: str, name: str, ts: int, dur: int, pid: int, tid: int, args: Event) -> Event:
    return {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args}


def launch(i: int, name: str, us: int, lane: int = 0, device: int = 0) -> list[Event]:
    """An operator with shapes of its own, its call and its kernel."""
    ts, link = 1000 * (i + 1), {"correlation": i + 1}
    shapes = {"Input Dims": [[i + 1, 64], [64, 64]], "Input type": ["float", "float"]}
    return [
        span("cpu_op", "aten::mm", ts, 20, 10**6, lane, shapes),
        span("cuda_runtime", "cudaLaunchKernel", ts + 5, 5, 10**6, lane, link),
        span("kernel", kernel(name), ts + 30, us, device, lane, link),
    ]


def torch_trace(events: Iterable[Event], rank: int = 0) -> str:
    header = {"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "NVIDIA H100 80GB HBM3"}]}
    return json.dumps({**header, "distributedInfo": {"rank": rank}, "traceEvents": list(events)})


def trace_kernels(rows: Rows) -> Content:
    return torch_trace(event for i, row in enumerate(rows) for event in launch(i, *row))


def trace_threads(rows: Rows) -> Content:
    return torch_trace(event for i, row in enumerate(rows) for event in launch(i, *row, lane=i))


def trace_devices(rows: Rows) -> Content:
    return torch_trace(event for i, row in enumerate(rows) for event in launch(i, *row, device=i))


def trace_steps(rows: Rows) -> Content:
    events = []
    for i, (name, us) in enumerate(rows):
        events += [
            span("user_annotation", f"ProfilerStep#{i}", 1000 * (i + 1) - 2, 990, 10**6, 0, {}),
            span("python_function", f"nn.Module: {name}", 1000 * (i + 1) - 1, 30, 10**6, 0, {}),
            *launch(i, name, us),
        ]
    return torch_trace(events)


def collective(i: int, group: str, us: int) -> Event:
    args = {"Collective name": "allreduce", "In msg nelems": 9, "dtype": "Float", "Process Group Name": group}
    return span("kernel", "ncclDevKernel_Generic", 1000 * (i + 1), us, 0, 8, args)


def trace_ranks(rows: Rows) -> Content:
    return {
        f"rank-{rank}.pt.trace.json": torch_trace(
            [*launch(0, name, us), *(collective(i, "0", us) for i in range(1, 5))], rank
        )
        for rank, (name, us) in enumerate(rows)
    }


def trace_groups(rows: Rows) -> Content:
    return {
        f"rank-{rank}.pt.trace.json": torch_trace(
            (collective(i, name, us + rank) for i, (name, us) in enumerate(rows)), rank
        )
        for rank in range(2)
    }


def repository(rows: Rows) -> Content:
    """A trace, and for each of its kernels a source file and a test."""
    files: dict[str, File] = {"run.pt.trace.json": str(trace_kernels(rows))}
    for name, _ in rows:
        files[f"repo/{name}.cu"] = definition(name)
        files[f"repo/tests/test_{name}.py"] = f"def test_it(): {name}()\n"
    return files


def repository_of_one_file(rows: Rows) -> Content:
    return {
        "run.pt.trace.json": str(trace_kernels(rows)),
        "repo/all.cu": lines(["namespace app {", *(definition(name) for name, _ in rows), "}"]),
        "repo/tests/test_all.py": lines(f"def test_{name}(): {name}()" for name, _ in rows),
    }


# Configs and messages. Those that would start a kernel or a server end in a fault, which pinyon names.


def kernel_config(rows: Rows) -> Content:
    entries = (f"  - {{id: {name}, type: cpp, testcase_command: ./{name} {size}}}" for name, size in rows)
    return lines(["kernels:", *entries, "  - {id: last, type: the_end}"])


def problem(axes: Iterable[str], builds: Iterable[str]) -> str:
    start = ["entry: f", "args: [{name: y, dtype: float32, shape: [n], role: out}]", "axes:", "  n: 8"]
    return lines([*start, *axes, "build:", "  kernels:", *builds, "    last.cpp: {the_end: 1}"])


def problem_builds(rows: Rows) -> Content:
    return problem([], (f"    {name}.cpp: {{flags: -DTILE={size}}}" for name, size in rows))


def problem_axes(rows: Rows) -> Content:
    return problem((f"  {name}: {{timed: {size}}}" for name, size in rows), [])


def benchmark_config(rows: Rows) -> Content:
    start = ["benchmark:", "  framework: vllm", "  model: m", "  envs:"]
    envs = (f"    {name.upper()}: {value}" for name, value in rows)
    return lines([*start, *envs, "  profiler: {tracelens: {export_format: the_end}}"])


def dataset(rows: Rows) -> Content:
    prompts = (json.dumps({"prompt": f"Describe {name}. " * 8, "max_tokens": most}) for name, most in rows)
    return lines([*prompts, '{"prompt": "last", "max_tokens": 0}'])


def roofp_config(rows: Rows) -> Content:
    operators = [
        {"name": name, "compute": f"{rate} GFLOP/s", "arithmetic_intensity": 2 + i % 97}
        for i, (name, rate) in enumerate(rows)
    ]
    return json.dumps({"ideal": {"compute": "1.2 TFLOP/s", "bandwidth": "800 GB/s"}, "operators": operators})


def stored_benchmark(rows: Rows) -> Content:
    latency = {"mean_ms": 100, "median_ms": 100, "p99_ms": 200, "std_ms": 30}
    report = {
        "success": True,
        "framework": "vllm",
        "model": "m",
        "throughput": {"output_throughput": 1000, "request_throughput": 10, "completed_requests": 100},
        "latency": {"ttft": latency, "e2el": latency},
        "top_bottlenecks": [],
        "kernel_summary": [{"name": kernel(name), "time_ms": ms, "calls": 10} for name, ms in rows],
    }
    return {"benchmark_report.json": json.dumps(report)}


def source_folder(rows: Rows) -> Content:
    return {f"{name}.hip": definition(name) for name, _ in rows}


def mcp_stream(requests: Iterable[Event]) -> str:
    client = {"name": "pinyon-bench", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    start: list[Event] = [
        {"id": 0, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
    ]
    return lines(json.dumps({"jsonrpc": "2.0", **message}) for message in (*start, *requests))


def mcp_keys(rows: Rows) -> Content:
    return mcp_stream([{"method": "ping", "params": {"_meta": dict(rows)}, "id": "last"}])


def mcp_requests(rows: Rows) -> Content:
    return mcp_stream({"id": name, "method": "ping"} for name, _ in rows)
