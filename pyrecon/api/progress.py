"""The progress bar and the user's callback."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from pyrecon.methods.problem import Progress


@contextmanager
def reporting(
    progress: bool | None, callback: Callable[[Progress], None] | None
) -> Iterator[Callable[[Progress], None]]:
    """A function to call after each step. With `progress=None` a bar is drawn only on a terminal."""
    if progress is False:  # making even a hidden bar takes as long as a small job
        yield callback or (lambda step: None)
        return
    with tqdm(file=sys.stderr, disable=None if progress is None else not progress, leave=False, delay=0.3) as bar:

        def report(step: Progress) -> None:
            bar.total = step.total
            bar.set_description_str(step.stage, refresh=False)
            bar.set_postfix_str("" if step.change is None else f"change {step.change:.1e}", refresh=False)
            bar.update(step.iteration - bar.n)
            if callback is not None:
                callback(step)

        yield report
