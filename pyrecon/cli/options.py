"""Options that several commands take."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

from pyrecon.api.choices import CRITERIA
from pyrecon.startup import forgo_dask

Command = Callable[..., Any]


class WholeNumbers(click.ParamType):
    """One number, or one per axis as in 2,10,10,20."""

    name = "N[,N...]"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int | tuple[int, ...]:
        try:
            numbers = tuple(map(int, str(value).split(",")))
        except ValueError:
            self.fail(f"{value!r} is not a whole number, or several with commas between", param, ctx)
        return numbers[0] if len(numbers) == 1 else numbers


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user set. The others keep the library's defaults."""
    return {name: value for name, value in options.items() if value is not None}


def comma_separated(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> list[str]:
    """A callback that lets a repeatable option take a,b as well."""
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


def list_option(names: str, kind: click.ParamType, metavar: str, help: str) -> Callable[[Command], Command]:
    """An option that takes a,b or is repeated. Unset, it is None. `names` are the flag, and perhaps the argument."""

    def convert(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> list[Any] | None:
        return [kind.convert(part, param, ctx) for part in comma_separated(ctx, param, values)] if values else None

    return click.option(*names.split(), metavar=f"{metavar}[,...]", multiple=True, callback=convert, help=help)


def loop_options(starts: Sequence[str]) -> Callable[[Command], Command]:
    """Those of svd and hosvd."""
    return lambda command: _with(
        command,
        click.option("--rank", type=WholeNumbers(), help="Modes of svd or hosvd.  [default: chosen by validation]"),
        click.option("--init", type=click.Choice(starts, case_sensitive=False), help="The start of svd or hosvd."),
        click.option("--criterion", type=click.Choice(CRITERIA, case_sensitive=False), help="The stopping rule."),
        click.option("--tol", type=float, help="The change in the new values at which to stop."),
        click.option("--max-iter", type=int, help="The most iterations."),
    )


def _axis_files(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("write it as AXIS=FILE, as in t=times.txt")
    return dict(value.split("=", 1) for value in values)


def _with(command: Command, *options: Callable[[Command], Command]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


json_option = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
report_option = click.option("--report", metavar="FILE.html", help="Write the error analysis as one web page.")
periodic_option = click.option("--periodic", metavar="AXES", help="Axes that wrap around, as in x or lon,time.")
seed_option = click.option("--seed", type=int, help="Seed of the random choices.  [default: 0]")
device_option = click.option(
    "--device", metavar="cpu|gpu[:N]", help="Where JAX computes.  [default: a GPU if it has one]"
)
memory_option = click.option(
    "--memory",
    metavar="SIZE",
    help="The most to use, as in 2GB. A larger series is taken in chunks.  [default: 80% of what is free]",
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Compute on this Dask cluster.")
progress_option = click.option(
    "--progress/--no-progress", default=None, help="Draw a progress bar.  [default: on a terminal]"
)


def run_options(command: Command) -> Command:
    """The options that `repair` and `upscale` take whatever their method."""
    shared = periodic_option, seed_option, device_option, memory_option, scheduler_option, progress_option, json_option
    return _with(command, *shared)


def input_options(command: Command) -> Command:
    """IN... and the options that say how to read it. The command receives them as `source`, a `jobs.Input`."""

    @wraps(command)
    def gather(sources: tuple[str, ...], solid: str | None, no_solid: bool, **rest: Any) -> Any:
        if solid and no_solid:
            raise click.UsageError("--solid and --no-solid contradict each other; give one")
        if not rest.get("scheduler"):
            forgo_dask()
        from pyrecon.jobs import Input

        reading = {name: rest.pop(name) for name in ("variables", "axes", "missing", "coords")}
        return command(source=Input(sources, solid=False if no_solid else solid, **reading), **rest)

    return _with(
        gather,
        click.argument("sources", metavar="IN...", nargs=-1, required=True),
        click.option(
            "--var",
            "variables",
            metavar="NAME[,NAME...]",
            multiple=True,
            callback=comma_separated,
            help="Variables to take together.  [default: a vector's components, or the only variable]",
        ),
        click.option("--axes", metavar="LETTERS", help="The axes in the file's order, of c x y z t, as in tyx."),
        click.option("--missing", metavar="VALUE", type=float, multiple=True, help="A value that marks a gap."),
        click.option(
            "--coords",
            metavar="AXIS=FILE",
            multiple=True,
            callback=_axis_files,
            help="Positions along an uneven axis, from .npy or text with one number a line.",
        ),
        click.option("--solid", metavar="FILE[:VAR]", help="A mask of bodies or land: 1 is solid."),
        click.option("--no-solid", is_flag=True, help="Fill regions that are never measured, too."),
    )


def output_options(command: Command) -> Command:
    """-o and the further outputs of a result. The command receives them as `output`, a `jobs.Output`."""

    @wraps(command)
    def gather(path: str, overwrite: bool, report: str | None, truth: str | None, **rest: Any) -> Any:
        from pyrecon.jobs import Output

        members = given({name: rest.pop(name) for name in ("denoised", "std")})
        return command(output=Output(path, overwrite, report, truth, members), **rest)

    return _with(
        gather,
        click.option(
            "-o",
            "--output",
            "path",
            metavar="OUT",
            required=True,
            help="The result: .nc .npy .npz .mat .h5 .zarr .csv, or .pvd for ParaView.",
        ),
        click.option("--denoised", metavar="FILE", help="Also write the model's value at every point."),
        click.option("--std", metavar="FILE", help="Also write the uncertainty of every value."),
        report_option,
        click.option("--truth", metavar="FILE", help="The complete series, to measure the error against."),
        overwrite_option,
    )
