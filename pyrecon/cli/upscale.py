"""`pyrecon upscale`."""

from typing import TYPE_CHECKING, Any

import click

from pyrecon.api.choices import CENTERINGS, UPSCALE_METHODS, UPSCALE_STARTS
from pyrecon.cli import options
from pyrecon.cli.single import run_one

if TYPE_CHECKING:
    from pyrecon.jobs import Input, Output


class PerAxis(options.WholeNumbers):
    """One number, one per space axis, or some by name as in x=4,y=2."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if "=" not in str(value):
            return super().convert(value, param, ctx)
        pairs = (part.partition("=") for part in value.split(","))
        return {name.strip(): click.INT.convert(number, param, ctx) for name, _, number in pairs}


def _bounds(ctx: click.Context, param: click.Parameter, value: str | None) -> list[float | None] | None:
    if value is None:
        return None
    if value.count(":") != 1:
        raise click.BadParameter("write it as LOW:HIGH, as in 0:1, or 0: for no upper limit")
    try:
        return [float(limit) if limit else None for limit in value.split(":")]
    except ValueError:
        raise click.BadParameter(f"the limits in {value!r} are not numbers") from None


factor_option = click.option("--factor", type=PerAxis(), help="For all space axes, or for each: 4, 4,2 or x=4,y=2.")
time_factor_option = click.option("--time-factor", type=int, metavar="N", help="N − 1 new snapshots in each interval.")
centering_option = click.option(
    "--centering", type=click.Choice(CENTERINGS, case_sensitive=False), help="Values at points, or means over cells."
)


@click.command("upscale")
@options.input_options
@options.output_options
@factor_option
@click.option("--shape", type=PerAxis(), help="The fine grid's size, in place of a factor.")
@time_factor_option
@centering_option
@click.option("--bounds", metavar="LOW:HIGH", callback=_bounds, help="The range of the new values, as in 0:1 or 0:.")
@click.option("--method", type=click.Choice(UPSCALE_METHODS, case_sensitive=False), help="[default: auto]")
@click.option("--model", metavar="FILE", help="Upscale with a model from `pyrecon train`.")
@options.loop_options(UPSCALE_STARTS)
@options.run_options
def command(source: "Input", output: "Output", **chosen: Any) -> None:
    """Put a series on a finer grid, or add snapshots.

    IN is a file, or a folder, a glob or several files with one snapshot each.

    \b
    Examples:
      pyrecon upscale coarse.npy --factor 4 -o fine.npy
      pyrecon upscale run3/ --factor x=4,y=2 --time-factor 2 -o run3.nc
      pyrecon upscale salt.nc --factor 2 --centering cell --bounds 0: -o fine.nc
      pyrecon upscale coarse.nc --model wake.model -o fine.nc --std error.nc
    """
    run_one("upscale", source, output, **chosen)
