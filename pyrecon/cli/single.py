"""What `repair` and `upscale` share, with each other and with `batch`."""

from typing import TYPE_CHECKING, Any

import click

from pyrecon.cli.console import show
from pyrecon.cli.options import given

if TYPE_CHECKING:
    from pyrecon.jobs import Input, Operation, Output


def chosen_operation(name: str, model: str | None, **settings: Any) -> "Operation":
    from pyrecon.jobs import Operation

    settings = given(settings)
    if name == "upscale" and model is None and not settings.keys() & {"factor", "shape", "time_factor"}:
        raise click.UsageError("say how fine the result should be, with --factor, --shape, --time-factor or --model")
    return Operation(name, model, settings)


def run_one(
    name: str, source: "Input", output: "Output", memory: str | None, scheduler: str | None, as_json: bool, **rest: Any
) -> None:
    operation = chosen_operation(name, **rest)
    from pyrecon.cluster import connected
    from pyrecon.memory import as_bytes
    from pyrecon.processing import process_file

    limit = None if memory is None else as_bytes(memory)
    with connected(scheduler) as client:
        show(*process_file(operation, source, output, limit, client), as_json)
