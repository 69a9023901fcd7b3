"""Fixtures for tests that drive the built program as a user would."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("PINYON_PROGRAM", ROOT / "build/release/pinyon"))
SANITIZED = "ASAN_OPTIONS" in os.environ

# A busy machine adds these to any timed run.
ABOUT_THE_MACHINE = ("This machine is noisy", "The client was the limit", "Requests queued in the client")


def firm_warnings(report):
    """A report's warnings, less those that come and go with the machine's load."""
    return [warning for warning in report["warnings"] if not warning.startswith(ABOUT_THE_MACHINE)]


def wait_until(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.01)


class Pinyon:
    """Runs the program in a folder of the test's own."""

    program = PROGRAM
    before = ()  # a command that starts it

    def __init__(self, folder):
        self.folder = folder

    def run(self, *words, code=0, env=None, stdin=None):
        """The finished process. Its exit code must be `code`, unless that is None."""
        result = subprocess.run(
            [*self.before, self.program, *map(str, words)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            input=stdin or "",
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert code in (None, result.returncode), result.stdout[-3000:] + result.stderr[-3000:]
        return result

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def call(self, tool, code=0, env=None, **arguments):
        """An MCP tool's answer; on failure it holds `error`."""
        result = self.run("call", tool, "-", stdin=json.dumps(arguments), code=code, env=env)
        return json.loads(result.stdout)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path


@pytest.fixture(scope="session", autouse=True)
def cache_folder(tmp_path_factory):
    """Keeps the tests out of the user's cache."""
    os.environ["PINYON_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def pinyon(tmp_path):
    return Pinyon(tmp_path)


@pytest.fixture
def servers(pinyon):
    from servers import Servers

    made = Servers(pinyon)
    yield made
    made.close()


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's sample files, where it lies beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("there is no ../shared folder with sample sets beside the checkout")
    return folder
