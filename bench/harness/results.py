"""The measurements of one device, and the file that keeps them."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .programs import Failure, Figures

SHARE = "share of "
"""With a row's name, the figure that says how much of a mixture is like that row."""


@dataclass(frozen=True)
class Job:
    """One program's part in a row."""

    row: str
    program: str
    measure: Callable[[], Figures]
    """Raises a Failure if the result is wrong."""


@dataclass
class Results:
    device: str
    is_gpu: bool
    size: str
    samples: dict[str, dict[str, list[Figures]]] = field(default_factory=dict)
    """By row and program, one for each round."""
    failures: list[str] = field(default_factory=list)

    def take(self, job: Job) -> str:
        """Measures once, and says how it went. A failure leaves no figure, and stops no other job."""
        try:
            figures = job.measure()
        except Failure as failure:
            self.failures.append(f"{job.row}, {job.program}: {failure}")
            return f"FAILED: {failure}"
        self.add(job.row, job.program, [figures])
        shown = (name for name in figures if name.endswith(("_per_second", "_seconds", "error", "tolerance")))
        return ", ".join(f"{name} {figures[name]:.3g}" for name in shown)

    def add(self, row: str, program: str, samples: list[Figures]) -> None:
        self.samples.setdefault(row, {}).setdefault(program, []).extend(samples)

    def best(self, row: str, program: str = "opflow") -> Figures:
        """The highest of each rate and the lowest of each cost. Empty if there is no sample."""
        samples = self.samples.get(row, {}).get(program)
        if not samples:
            return {}
        return {
            name: (max if name.endswith("_per_second") else min)(sample[name] for sample in samples)
            for name in samples[0]
        }

    def rate(self, row: str, program: str = "opflow") -> float | None:
        return self.best(row, program).get("gdofs_per_second")

    def predicted_rate(self, row: str) -> float | None:
        """Of a mixture in which each part takes as long as it would alone. None if a part has no rate."""
        shares = {name.removeprefix(SHARE): x for name, x in self.best(row).items() if name.startswith(SHARE)}
        times = [share / rate for part, share in shares.items() if (rate := self.rate(part))]
        return 1 / sum(times) if shares and len(times) == len(shares) else None

    def ceilings(self) -> Figures:
        return self.best("ceilings", "device")

    def save(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="utf-8")


def load(files: Iterable[Path]) -> list[Results]:
    """One entry for each device and size."""
    merged: dict[tuple[str, str], Results] = {}
    for file in files:
        try:
            read = Results(**json.loads(file.read_text(encoding="utf-8")))
        except (ValueError, TypeError) as error:
            raise Failure(f"{file} was not written by bench/run --json: {error}") from error
        results = merged.setdefault((read.device, read.size), Results(read.device, read.is_gpu, read.size))
        results.failures += read.failures
        for row, programs in read.samples.items():
            for program, samples in programs.items():
                results.add(row, program, samples)
    return list(merged.values())
