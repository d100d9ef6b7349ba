"""What a batch remembers of each file, so that it can resume.

A job claims its outputs before it starts and signs them when it ends. However it is stopped, the next run knows
which files are finished, which are its own to replace, and which are someone else's.
"""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pyrecon import __version__
from pyrecon.atomic import atomic_output, discard_drafts
from pyrecon.batch.layout import Job
from pyrecon.errors import InputError
from pyrecon.files.sources import stamp


class Record:
    def __init__(self, job: Job) -> None:
        self._job, self._folder = job, Path(job.output.path).parent
        self._input = os.path.relpath(job.source.sources[0], self._folder)
        self._names = [Path(path).name for path in job.output.paths]
        # Taken before the input is read, so that a change during the run shows.
        self._fingerprint = _fingerprint(job)
        try:
            self._stored = json.loads(job.record.read_text())
        except (OSError, ValueError):
            self._stored = {}
        # By name, an output's stamp, or None while it is being made.
        self._outputs = self._stored["outputs"] if self._stored.get("input") == self._input else {}

    def finished_summary(self) -> dict[str, Any] | None:
        """That of an earlier run, if nothing has changed since."""
        is_intact = all(self._outputs.get(name, False) == stamp(self._folder / name) for name in self._names)
        return self._stored.get("summary") if is_intact and self._stored["fingerprint"] == self._fingerprint else None

    def claim(self) -> None:
        self._discard_drafts()
        for name in [] if self._job.output.overwrite else self._names:
            found = stamp(self._folder / name)
            if found is not None and self._outputs.get(name, False) not in (None, found):
                why = "was changed after it was written" if name in self._outputs else "is no result of this input"
                raise InputError(f"{self._folder / name} exists and {why}; move it, or replace it with --overwrite")
        for folder in (self._folder, self._job.record.parent):
            folder.mkdir(parents=True, exist_ok=True)
        self._save(self._outputs | dict.fromkeys(self._names), None)

    def sign(self, summary: dict[str, Any] | None) -> None:
        """Without a summary the job failed, and keeps its claim only on files that are there."""
        claimed = [name for name, known in self._outputs.items() if known is None]
        if claimed:
            if summary is None:
                self._discard_drafts()
            outputs = self._outputs | {name: stamp(self._folder / name) for name in claimed}
            self._save({name: known for name, known in outputs.items() if known}, summary)

    def _discard_drafts(self) -> None:
        for name, known in self._outputs.items():
            if known is None:
                discard_drafts(self._folder / name)

    def _save(self, outputs: dict[str, Any], summary: dict[str, Any] | None) -> None:
        stored = {"input": self._input, "fingerprint": self._fingerprint, "outputs": outputs, "summary": summary}
        with atomic_output(self._job.record, overwrite=True) as draft:
            draft.write_text(json.dumps(stored, default=lambda value: value.tolist()))
        self._outputs = outputs


def _fingerprint(job: Job) -> str:
    """Of everything that the result depends on. Files count by their stamps, so a project may be moved."""
    source, operation = job.source, job.operation
    reading = asdict(source) | {"sources": stamp(source.sources[0])}
    reading["coords"] = {axis: stamp(file) for axis, file in source.coords.items()}
    if isinstance(source.solid, str):
        file, _, variable = source.solid.rpartition(":")
        reading["solid"] = stamp(source.solid) or [stamp(file) if file else None, variable]
    files = [path and stamp(path) for path in (operation.model, job.output.truth)]
    text = json.dumps(
        [__version__, operation.name, dict(operation.settings), reading, files], sort_keys=True, default=_digest
    )
    return hashlib.sha256(text.encode()).hexdigest()


def _digest(value: Any) -> Any:
    """Of a setting that JSON has no form for, such as a mask."""
    if hasattr(value, "data_vars"):
        return dict(value.data_vars)
    if not hasattr(value, "__array__"):
        return sorted(value) if isinstance(value, set) else repr(value)
    array = value.__array__()
    content = repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
    return [getattr(value, "dims", None), array.shape, str(array.dtype), hashlib.sha256(content).hexdigest()]
