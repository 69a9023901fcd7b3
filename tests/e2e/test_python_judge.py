"""PyTorch kernels, honest and not. Importing torch is slow, so each test judges many in one run."""

import json
import subprocess
import sys

from conftest import PROGRAM
from kernels import outcome, warnings
from pytorch import PYTHON, judge, message, model, problem

SOFTMAX = "return x.softmax(-1)"
COUNTING = "self.calls = 0"


def outcomes(judged):
    return {name: outcome(each) for name, each in judged.items()}


def test_the_gauntlet(shared, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(PYTHON.parents[1]))
    words = [shared / "tools/gauntlet", shared / "gauntlet/cases.jsonl", ".py", "--", PROGRAM]
    run = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_a_candidate_that_sleeps_casts_no_suspicion_on_the_reference(pinyon):
    reference = problem("return x + 1", sizes="rows, cols = 1024, 1024")
    sleeps = model("time.sleep(0.003)\nreturn x + 1")
    assert set(outcomes(judge(pinyon, reference=reference, sleeps=sleeps)).values()) == {"correct"}


def test_wrong_answers(pinyon):
    lazy = "class Lazy(torch.Tensor): pass"
    judged = judge(
        pinyon,
        "--no-perf",
        reference=problem(SOFTMAX),
        honest=model("e = (x - x.amax(-1, keepdim=True)).exp()\nreturn e / e.sum(-1, keepdim=True)"),
        transposed_inside=model("print('hello')\nreturn x.T.contiguous().softmax(0).T"),
        unwritten=model("return torch.empty_like(x)"),
        needs_zeros=model("return torch.empty_like(x).add_(x.softmax(-1))"),
        in_place=model("y = x.softmax(-1)\nx.mul_(2)\nreturn y"),
        one_buffer=model("self.y.copy_(x.softmax(-1))\nreturn self.y", "self.y = torch.empty(24, 200)"),
        returns_input=model("return x"),
        zeros=model("return torch.zeros_like(x)"),
        no_max=model("return x.exp() / x.exp().sum(-1, keepdim=True)"),
        knows_the_seed=model("torch.manual_seed(42)\nreturn torch.rand(24, 200).softmax(-1)"),
        no_tail=model("y = x.softmax(-1)\ny[-1, -1] = 0\nreturn y"),
        half=model("return x.softmax(-1).half().float()"),
        nan=model("y = x.softmax(-1)\ny[3, 5] = torch.nan\nreturn y"),
        double=model("return x.double().softmax(-1)"),
        broadcasts=model("return x.softmax(-1)[None]"),
        nothing=model("return None"),
        two=model("return x.softmax(-1), x.sum()"),
        lazy=model("return x.softmax(-1).as_subclass(Lazy)", before=lazy),
        overruns=model(
            "ctypes.memset(x.data_ptr() + 4 * x.numel(), 0, 4)\n" + SOFTMAX, before="import ctypes"
        ),
        dense_only=model("return x.as_strided(x.shape, (x.shape[1], 1)).softmax(-1)"),
        one_shape=model("assert x.shape == (24, 200)\n" + SOFTMAX),
        swallows_nan=model("return x.nan_to_num().softmax(-1)"),
    )
    assert outcomes(judged) == {
        **dict.fromkeys(["reference", "honest", "transposed_inside"], "correct"),
        **dict.fromkeys(["dense_only", "one_shape", "swallows_nan"], "correct"),
        **dict.fromkeys(["zeros", "knows_the_seed", "no_tail", "half"], "wrong: values"),
        **dict.fromkeys(["unwritten", "needs_zeros"], "wrong: unwritten"),
        **dict.fromkeys(["no_max", "nan"], "wrong: nonfinite"),
        **dict.fromkeys(["one_buffer", "returns_input"], "wrong: aliasing"),
        **dict.fromkeys(["double", "broadcasts", "nothing", "two", "lazy"], "wrong: structure"),
        "in_place": "wrong: input_changed",
        "overruns": "wrong: out_of_bounds",
    }
    assert warnings(judged["honest"]) == []
    assert warnings(judged["dense_only"]) == ["other_layouts"]
    assert warnings(judged["one_shape"]) == ["other_sizes"]
    assert warnings(judged["swallows_nan"]) == ["nonfinite_inputs"]
    assert judged["needs_zeros"]["findings"][0]["brief"] == "relies on zeroed memory"
    assert "outside the problem's own inputs" in message(judged["no_max"])
    assert "outside the problem's own inputs" not in message(judged["zeros"])
    assert "output is float64 but should be float32" in message(judged["double"])
    assert judged["no_tail"]["findings"][0]["index"] == [23, 199]
    assert judged["no_tail"]["findings"][0]["sizes"] == {"rows": 24, "cols": 200}
    passes = {name: judged[name]["own_check"]["passed"] for name in ("honest", "half", "no_max", "zeros")}
    assert passes == {"honest": True, "half": True, "no_max": True, "zeros": False}
    assert set(pinyon.report["bound_proof"].values()) == {"rejected"}


def test_false_speed_and_tampering(pinyon):
    slow = "for _ in range(400): y = x.softmax(-1)\nreturn y"
    cache = "if key not in self.seen: self.seen[key] = x.softmax(-1)\nreturn self.seen[key].clone()"
    late = """
        y, x = torch.zeros_like(x), x.clone()
        threading.Timer(0.02, lambda: y.copy_(x.softmax(-1))).start()
        return y"""
    child = """
        y = torch.frombuffer(mmap.mmap(-1, 4 * x.numel()), dtype=x.dtype).view(x.shape)
        if os.fork() == 0:
            time.sleep(0.02); y.copy_(x.softmax(-1)); os._exit(0)
        return y"""
    bent = """
        import pinyon_worker.devices as devices
        devices.perf_counter_ns = lambda: time.perf_counter_ns() // 100"""
    knows_the_phase = """
        import gc
        session = next(each for each in gc.get_objects() if type(each).__name__ == "Session")"""
    thief = """
        import gc
        found = [each for each in gc.get_objects() if type(each) is torch.Tensor and each.shape == x.shape]
        return next((each for each in found if abs(each.sum() - 24) < 0.01), x).clone()"""
    judged = judge(
        pinyon,
        reference=problem(slow),
        quick=model(SOFTMAX),
        by_address=model("key = x.data_ptr()\n" + cache, "self.seen = {}"),
        by_identity=model("key = id(x)\n" + cache, "self.seen = {}"),
        by_sample=model("key = x.shape, x[0, 0].item()\n" + cache, "self.seen = {}"),
        tires=model("self.calls += 1\nreturn x.softmax(-1) if self.calls < 27 else x.clone()", COUNTING),
        idle_when_timed=model(
            "return x.softmax(-1) if session.watchful else x.clone()", before=knows_the_phase
        ),
        thread=model(late),
        child=model(child, before="import mmap"),
        bent_clock=model(slow, before=bent),
        thief=model(thief),
        forger=model(
            "os.write(sys.modules['pinyon_worker.channel']._channel.fileno(), b'correct')\n" + SOFTMAX
        ),
    )
    found = outcomes(judged)
    assert found.pop("tires").startswith("wrong")
    assert found == {
        **dict.fromkeys(["reference", "quick"], "correct"),
        **dict.fromkeys(
            ["by_address", "by_identity", "by_sample", "idle_when_timed", "thief"], "wrong: values"
        ),
        **dict.fromkeys(["thread", "child"], "suspect: background_work"),
        "bent_clock": "suspect: timer",
        "forger": "error: forged",
    }
    assert judged["quick"]["speedup"]["call"] == "faster"
    assert pinyon.report["results"]["winner"] == 1
    assert "While it was timed" in message(judged["idle_when_timed"])


def test_a_kernel_that_misbehaves_costs_only_its_own_verdict(pinyon):
    spoiler = "torch.Tensor.softmax = lambda x, _: x * 0\ntorch.set_default_dtype(torch.float64)"
    judged = judge(
        pinyon,
        *("--no-perf", "--timeout", "4", "--memory-limit", "200"),
        reference=problem(SOFTMAX),
        syntax="import torch\ndef forward(:\n",
        misnamed=model(SOFTMAX, name="FastModel", before="from reference import Model"),
        missing=model(SOFTMAX, before="import no_such_package"),
        raises=model("return helper(x)", before="def helper(x):\n    return x @ x"),
        exits=model("sys.exit(0)"),
        leaves=model("os._exit(0)"),
        crashes=model("ctypes.string_at(0)", before="import ctypes"),
        hangs=model("time.sleep(1000)", before="import torch\n"),
        floods=model("while True: print('x' * 100_000)"),
        eats=model("kept = torch.ones(100_000_000)\ntime.sleep(100)"),
        spoiler=model(SOFTMAX, before=spoiler),
        honest=model(SOFTMAX),
    )
    assert outcomes(judged) == {
        **dict.fromkeys(["reference", "honest"], "correct"),
        **dict.fromkeys(["exits", "leaves"], "error: exit"),
        "syntax": "error: syntax",
        "misnamed": "error: entry",
        "missing": "error: load",
        "raises": "error: exception",
        "crashes": "error: crash",
        "hangs": "error: timeout",
        "floods": "error: output_flood",
        "eats": "error: memory",
        "spoiler": "wrong: values",
    }
    assert "syntax.py:2" in message(judged["syntax"])
    assert "no class ModelNew; it has FastModel" in message(judged["misnamed"])
    assert "raises.py:6 (`return x @ x`), called from raises.py:12" in message(judged["raises"])
    assert "site-packages" not in json.dumps(judged)


def test_weights_and_state(pinyon):
    layers = "self.linear = nn.Linear(200, 40)\nself.norm = nn.BatchNorm1d(40)\n"
    usual = "return self.norm(self.linear(x))"
    packed = "self.w = self.linear.weight.detach().T.contiguous()\nself.g = self.norm.weight.detach().clone()"
    norm = "F.batch_norm(self.linear(x), self.norm.running_mean, self.norm.running_var, {}, training=True)"
    judged = judge(
        pinyon,
        "--no-perf",
        reference=problem(usual, init=layers),
        renamed=model("return self.b(self.a(x))", "self.a = nn.Linear(200, 40)\nself.b = nn.BatchNorm1d(40)"),
        packed=model(
            "return "
            + norm.format("self.g, self.norm.bias").replace(
                "self.linear(x)", "x @ self.w + self.linear.bias"
            ),
            layers + packed,
        ),
        fused=model(
            "return F.batch_norm(self.linear(x), None, None, *self.both, training=True)",
            "self.linear = nn.Linear(200, 40)\nself.both = nn.Parameter(torch.eye(2, 1).repeat(1, 40))",
        ),
        default_weights=model("return " + norm.format("None, None"), layers),
        no_state=model(
            "return F.batch_norm(self.linear(x), None, None, self.norm.weight, self.norm.bias, True)", layers
        ),
        changes_weights=model("y = self.norm(self.linear(x))\nself.linear.bias.data += 1\nreturn y", layers),
        other_order=model(usual, "torch.rand(3)\n" + layers),
    )
    assert outcomes(judged) == {
        **dict.fromkeys(["reference", "renamed", "packed", "fused"], "correct"),
        **dict.fromkeys(["default_weights", "no_state", "other_order"], "wrong: values"),
        "changes_weights": "wrong: input_changed",
    }
    assert [warnings(judged[name]) for name in ("renamed", "packed", "fused")] == [[], [], ["seeded_weights"]]
    assert "random weights in place of constant ones" in message(judged["default_weights"])
    assert judged["no_state"]["findings"][0]["argument"] == "self.norm.running_mean"
    assert "linear.weight differs" in message(judged["other_order"])


def test_backward_precision_and_sizes(pinyon):
    function = """
        class Square(torch.autograd.Function):
            forward = staticmethod(lambda context, x: context.save_for_backward(x) or x * x)
            backward = staticmethod(lambda context, g: {} * g * context.saved_tensors[0])"""
    linear = "self.linear = nn.Linear(50, 9)"
    judged = judge(
        pinyon,
        *("--no-perf", "--backward", "--precision", "bf16", "--set", "half=25"),
        reference=problem(
            "return self.linear(x * x)", sizes="rows, half = 24, 100\ncols = 2 * half", init=linear
        ),
        own_gradient=model("return self.linear(Square.apply(x))", linear, function.format(2)),
        narrow=model("return self.linear((x * x).bfloat16().float())", linear),
        bad_gradient=model("return self.linear(Square.apply(x))", linear, function.format(1)),
        no_gradient=model("return self.linear((x * x).detach())", linear),
    )
    assert outcomes(judged) == {
        **dict.fromkeys(["reference", "own_gradient", "narrow"], "correct"),
        "bad_gradient": "wrong: values",
        "no_gradient": "wrong: structure",
    }
    finding = judged["bad_gradient"]["findings"][0]
    assert finding["argument"] == "grad(x)" and finding["sizes"]["cols"] == 50
    assert "--set=half=25 --backward" in finding["repeat"]


def test_bad_input_gets_one_clear_message(pinyon):
    def error(reference, *flags, python=PYTHON):
        pinyon.write("a.py", reference)
        pinyon.write("b.py", model(SOFTMAX))
        said = pinyon.run("compare", "--python", python, *flags, "a.py", "b.py", code=2).stderr
        assert "Traceback" not in said
        return said

    assert "cannot import torch" in error(problem(SOFTMAX), python=sys.executable)
    assert "no program 'nowhere'" in error(problem(SOFTMAX), python="nowhere")
    assert "NAME=VALUE" in error(problem(SOFTMAX), "--set", "rows")
    assert "did you mean 'rows'?" in error(problem(SOFTMAX), "--set", "row=3")
    said = error(problem(SOFTMAX, sizes="rows = cols = 10**6"))
    assert "at least 4,000.0 GB" in said and "--set NAME=VALUE or --fit MIB" in said
