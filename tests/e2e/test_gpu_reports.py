"""The readers of GPU reports that vendors share: compilers' remarks and traces."""

import json
import shutil
import subprocess

import pytest
from reports import (
    digest,
    digest_path,
    times,
)

SPILLING = """
template <int N> __global__ void __launch_bounds__(1024, 2) heavy(float* p, int step) {
  __shared__ float tile[256];
  tile[threadIdx.x] = p[0];
  float a[N];
#pragma unroll
  for (int k = 0; k < N; k++) a[k] = p[k * step];
  __syncthreads();
#pragma unroll
  for (int k = 0; k < N; k++) p[k + step] = a[k] * a[N - 1 - k] + tile[k];
}
template __global__ void heavy<200>(float*, int);
extern "C" __global__ void light(float* p) { p[threadIdx.x] = 1; }
"""


@pytest.mark.parametrize(
    ("command", "spills", "suffix"),
    [
        ("nvcc -arch=sm_90 -Xptxas -v -cubin k.cu", "spill_stores_bytes", " [sm_90]"),
        (
            "hipcc --offload-arch=gfx90a -Rpass-analysis=kernel-resource-usage"
            " --cuda-device-only -include hip/hip_runtime.h -c k.hip",
            "spilled_sgprs",
            "",
        ),
    ],
)
def test_real_compilers_remarks(pinyon, monkeypatch, command, spills, suffix):
    monkeypatch.setenv("HIP_PLATFORM", "amd")  # or hipcc turns to any nvcc that it finds
    words = command.split()
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    pinyon.write(words[-1], SPILLING)
    log = subprocess.run(
        words, cwd=pinyon.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True
    ).stdout
    heavy, light = digest(pinyon, log)["kernels"]
    assert (heavy["name"], light["name"]) == ("void heavy<200>(float*, int)" + suffix, "light" + suffix)
    assert heavy["metrics"][spills] > 0 == light["metrics"][spills]
    assert (heavy["metrics"]["static_smem_bytes"], light["metrics"]["static_smem_bytes"]) == (1024, 0)


def test_a_traces_kernels_come_apart_from_its_host_operators(pinyon):
    def event(category, name, start, duration):
        return {
            "ph": "X",
            "cat": category,
            "name": name,
            "pid": 0,
            "tid": category == "cpu_op",
            "ts": start,
            "dur": duration,
        }

    events = [
        event("cpu_op", "aten::linear", 10, 100),
        event("cpu_op", "aten::mm", 20, 70),
        event("gpu_memcpy", "Memcpy HtoD", 1, 9),
    ]
    events += [
        event("Kernel", "_Z4gemmi", start, duration) for start, duration in ((30, 1), (40, 2), (50, 9))
    ]
    for rank in (0, 1):
        pinyon.write(
            f"ranks/rank{rank}.json",
            json.dumps({"traceEvents": [{**e, "tid": int(e["tid"])} for e in events]}),
        )
    answer = digest_path(pinyon, "ranks/rank0.json")
    assert (times(answer), answer["kernels"][0]["median_us"]) == ({"gemm(int)": (3, 12)}, 2)
    assert [(op["name"], op["self_us"]) for op in answer["host_operators"]] == [
        ("aten::mm", 70),
        ("aten::linear", 30),
    ]
    assert answer["copies"][0]["total_us"] == 9
    assert times(digest_path(pinyon, "ranks")) == {"gemm(int)": (6, 24)}
