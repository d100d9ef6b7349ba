"""`pyrecon repair`."""

from typing import TYPE_CHECKING, Any

import click

from pyrecon.api.choices import REPAIR_METHODS, STARTS
from pyrecon.cli import options
from pyrecon.cli.single import run_one

if TYPE_CHECKING:
    from pyrecon.jobs import Input, Output


@click.command("repair")
@options.input_options
@options.output_options
@click.option("--method", type=click.Choice(REPAIR_METHODS, case_sensitive=False), help="[default: auto]")
@click.option("--model", metavar="FILE", help="Repair with a saved basis, and fit nothing.")
@click.option("--outliers", is_flag=True, default=None, help="Find spurious vectors, and replace them too.")
@click.option("--holdout", type=float, metavar="SHARE", help="The share of values hidden to validate the methods.")
@options.loop_options(STARTS)
@click.option("--accelerate/--no-accelerate", default=None, help="Extrapolate between iterations.  [default: on]")
@options.run_options
def command(source: "Input", output: "Output", **chosen: Any) -> None:
    """Fill the gaps in a series.

    IN is a file, or a folder, a glob or several files with one snapshot each.

    \b
    Examples:
      pyrecon repair wake.npy -o repaired.npy
      pyrecon repair run3/ -o run3.nc --outliers --report run3.html
      pyrecon repair sst.nc --var sst --solid grid.nc:land -o filled.nc --std error.nc
      pyrecon repair wake.mat --method hosvd --rank 10 -o wake.pvd
    """
    run_one("repair", source, output, **chosen)
