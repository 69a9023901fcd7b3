"""Writes small problems and kernels for the judge's tests."""

import os

import yaml

SEED = os.environ.get("PINYON_TEST_SEED", "1")

HEAD = "#include <math.h>\n#include <stdint.h>\n#include <stdlib.h>\n#include <string.h>\n"
LOOP = "#define FOR(i, n) for (int64_t i = 0; i < (n); ++i)\n"
# Rounds a float to so many bits after the point.
ROUND = """static inline float keep(float v, int bits) {
  uint32_t u; memcpy(&u, &v, 4); int d = 23 - bits;
  u = (u + (1u << (d - 1)) - 1 + (u >> d & 1)) >> d << d; memcpy(&v, &u, 4); return v; }
"""
C_TYPES = {
    "float32": "float",
    "float64": "double",
    "float16": "_Float16",
    "bfloat16": "uint16_t",
    "bool": "bool",
}


def tensor(name, shape, role="in", dtype="float32", **more):
    return {"name": name, "dtype": dtype, "shape": shape.split(), "role": role, **more}


class Problem:
    """A problem whose function `f` takes the given arguments, then each axis as an int64."""

    def __init__(self, arguments, axes, **more):
        self.arguments = arguments + [{"name": axis, "dtype": "int64"} for axis in axes]
        timed = {name: size if isinstance(size, dict) else {"timed": size} for name, size in axes.items()}
        self.data = {"entry": "f", "args": self.arguments, "axes": timed, **more}

    def changed(self, **more):
        other = Problem([], {})
        other.arguments, other.data = self.arguments, {**self.data, **more}
        return other

    def source(self, body):
        """`body` is the function's body, or a pair of what comes before it and the body."""
        before, body = body if isinstance(body, tuple) else ("", body)
        parameters = ", ".join(
            C_TYPES.get(each["dtype"], each["dtype"] + "_t")
            + ("* " if "shape" in each else " ")
            + each["name"]
            for each in self.arguments
        )
        return f'{HEAD}{LOOP}{ROUND}{before}\nextern "C" void f({parameters}) {{\n{body}\n}}\n'

    def write(self, pinyon, suffix=".cpp", **bodies):
        pinyon.write("problem.yaml", yaml.safe_dump(self.data, sort_keys=False))
        return [pinyon.write(name + suffix, self.source(body)).name for name, body in bodies.items()]

    def judge(self, pinyon, *flags, env=None, suffix=".cpp", **bodies):
        """Compares the kernels, the reference first, and returns their judgements by name."""
        files = self.write(pinyon, suffix, **bodies)
        self.report = pinyon.json("compare", *files, "--seed", SEED, *flags, code=None, env=env)
        return dict(zip(bodies, self.report["judgement"], strict=True))


def outcome(judgement):
    """ "correct", or the verdict and the check that decided it."""
    if judgement["verdict"] == "correct":
        return "correct"
    return f"{judgement['verdict']}: {judgement['findings'][0]['check']}"


def warnings(judgement):
    """The checks that warn, less those that come and go with the machine's speed and load."""
    checks = [finding["check"] for finding in judgement["findings"] if finding["severity"] == "warning"]
    return [check for check in checks if check not in ("timer", "uneven_calls", "too_short")]


def doubling(timed=4096):
    return Problem([tensor("x", "n"), tensor("y", "n", "out")], {"n": timed})


DOUBLE = "FOR(i, n) y[i] = 2 * x[i];"
