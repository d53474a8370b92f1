"""Builds the benchmark's programs, and runs them on one device."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "bench" / "cases"
WORK = ROOT / "build" / "bench"
HELPERS = ("stage", "hex", "ceilings", "overhead", "pairs", "gradients", "arrays")
"""The benchmark's own programs."""

Figures = dict[str, float]
Environment = Mapping[str, str]


class Failure(Exception):
    """A program failed, or its result is wrong."""


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


@dataclass(frozen=True)
class Finished:
    """A process that printed a JSON object."""

    output: dict[str, Any]
    launched: float
    """On the monotonic clock."""
    seconds: float
    peak_bytes: int

    def figures(self) -> Figures:
        return {name: float(value) for name, value in self.output.items()}


def execute(
    command: Sequence[str | Path], environment: Environment | None = None, folder: str = "."
) -> Finished:
    text = shlex.join(map(str, command))
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+", errors="replace") as messages:
        launched = time.monotonic()
        try:
            process = subprocess.Popen(
                command, stdout=output, stderr=messages, cwd=folder, env={**os.environ, **(environment or {})}
            )
        except OSError as error:
            raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
        _, status, usage = os.wait4(process.pid, 0)  # Unlike wait(), it tells the peak memory.
        seconds = time.monotonic() - launched
        process.returncode = os.waitstatus_to_exitcode(status)

        output.seek(0)
        messages.seek(0)
        last_words = "".join(messages.readlines()[-5:]).rstrip()
        require(process.returncode == 0, f"{text} ended with status {process.returncode}:\n{last_words}")
        try:
            return Finished(json.load(output), launched, seconds, usage.ru_maxrss * 1024)
        except ValueError as error:
            raise Failure(f"{text} printed no JSON: {error}") from error


def call(*command: str | Path) -> None:
    """Runs a tool that prepares something. Standard output is kept for the tables."""
    status = subprocess.run(command, stdout=sys.stderr, check=False).returncode
    require(status == 0, f"{shlex.join(map(str, command))} ended with status {status}")


def can_run(python: str | Path, code: str) -> bool:
    return Path(python).exists() and subprocess.run([python, "-c", code], capture_output=True).returncode == 0


@cache
def python_with(name: str, probe: str, *packages: str) -> str | Path:
    """This Python if it can run `probe`, or else one in the build folder that gets the packages."""
    python = WORK / name / "bin" / "python"
    for candidate in (sys.executable, python):
        if can_run(candidate, probe):
            return candidate
    call(sys.executable, "-m", "venv", WORK / name)
    call(python, "-m", "pip", "install", "--quiet", *packages)
    return python


def run_arguments(case: Path, settings: Sequence[str]) -> list[str]:
    return ["run", str(case), "--json", *(word for setting in settings for word in ("--set", setting))]


class Programs:
    """The HELPERS in `folder`, and opflow there or at the given path."""

    def __init__(self, folder: Path, device: str | None, opflow: Path | None = None) -> None:
        self._paths = {name: folder.resolve() / name for name in ("opflow", *HELPERS)}
        self._paths["opflow"] = opflow or self._paths["opflow"]

        self._environment = {"OPFLOW_DEVICE": device} if device else {}
        chosen = next(
            entry for entry in self.run("opflow", "devices", "--json").output["devices"] if entry["default"]
        )
        require(chosen["kind"] != "host", "the baseline needs an OpenCL device; 'opflow devices' lists them")
        self._environment = {"OPFLOW_DEVICE": str(chosen["number"])}
        self.device_name: str = chosen["name"]
        self.device_kind: str = chosen["kind"]
        self.is_gpu = self.device_kind == "gpu"

    def run(self, name: str, *arguments: str | Path, environment: Environment | None = None) -> Finished:
        path = self._paths[name]
        require(path.is_file(), f"{path} is missing; without --programs, it is built")
        return execute([path, *arguments], {**self._environment, **(environment or {})})

    def run_case(
        self, case: Path, settings: Sequence[str], environment: Environment | None = None
    ) -> Finished:
        return self.run("opflow", *run_arguments(case, settings), environment=environment)


def build(device: str | None) -> Programs:
    call(ROOT / "scripts" / "install-packages", "bench")
    call(ROOT / "scripts" / "build", "opflow_cli", *HELPERS)
    return Programs(WORK, device, opflow=ROOT / "build" / "opflow")
