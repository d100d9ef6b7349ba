"""Many series with one call: `pyrecon.batch.repair` and `pyrecon.batch.upscale`."""

from pyrecon.batch.entry import repair, upscale
from pyrecon.batch.outcomes import BatchResult, FileOutcome

__all__ = ["BatchResult", "FileOutcome", "repair", "upscale"]
