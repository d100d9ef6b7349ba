"""What became of each file of a batch."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from pyrecon.batch.layout import Job
from pyrecon.report.numbers import percent


@dataclass(frozen=True)
class FileOutcome:
    """`status` is "done", "skipped" (finished in an earlier run) or "failed". `summary` is the single command's."""

    input: str
    output: str
    status: str
    summary: dict[str, Any] = field(default_factory=dict)
    error: str | None = None

    @classmethod
    def failure(cls, job: Job, error: str) -> "FileOutcome":
        return cls(job.name, job.output.path, "failed", error=error.removeprefix(f"{job.source.name}: "))


@dataclass(frozen=True)
class BatchResult:
    files: list[FileOutcome]
    seconds: float

    @property
    def failed(self) -> list[FileOutcome]:
        return [file for file in self.files if file.status == "failed"]

    def messages(self) -> list[str]:
        """This run's warnings and then its failures, each with the name of its file."""
        done = (file for file in self.files if file.status == "done")
        warned = [f"{file.input}: {text}" for file in done for text in file.summary["warnings"]]
        return warned + [f"{file.input} failed: {file.error}" for file in self.failed]

    def summary(self) -> dict[str, Any]:
        """The facts of the run, ready for JSON."""
        return {**self._counts(), "seconds": self.seconds, "files": [asdict(file) for file in self.files]}

    def __str__(self) -> str:
        has_truth = any("rrmse" in file.summary for file in self.files)
        rows = [["File", "Status", "Method", "Expected error", "Time, s", *["RRMSE"] * has_truth]]
        for file in self.files:
            facts = file.summary
            errors = ", ".join(f"{error:.3g}" for error in facts.get("expected_error") or [])
            seconds = f"{facts['seconds']:.2f}" if facts else "-"
            rrmse = [percent(facts["rrmse"]) if "rrmse" in facts else "-"] * has_truth
            rows.append([file.input, file.status, facts.get("method", "-"), errors or "-", seconds, *rrmse])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        counts = ", ".join(f"{count:,} {status}" for status, count in self._counts().items())
        return "\n".join(
            [*("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows), f"{counts} in {self.seconds:.1f} s"]
        )

    __repr__ = __str__

    def _counts(self) -> dict[str, int]:
        counts = Counter(file.status for file in self.files)
        return {status: counts[status] for status in ("done", "skipped", "failed")}
