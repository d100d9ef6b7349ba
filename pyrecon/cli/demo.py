"""`pyrecon demo`."""

from itertools import count
from pathlib import Path

import click

import pyrecon
from pyrecon.atomic import atomic_output, check_target
from pyrecon.cli import options
from pyrecon.cli.console import show
from pyrecon.errors import InputError
from pyrecon.report.numbers import percent

_REMOVED_SHARE = 0.4


@click.command("demo")
@click.option("-o", "--output", "picture", metavar="FILE.png", help="The picture.  [default: pyrecon-demo.png]")
@click.option("--save-gappy", metavar="FILE", help="Also write the damaged series, to try other commands on.")
@click.option("--save-truth", metavar="FILE", help="Also write the complete series.")
@options.overwrite_option
@options.json_option
def command(
    picture: str | None, save_gappy: str | None, save_truth: str | None, overwrite: bool, as_json: bool
) -> None:
    """Simulate a cylinder wake, remove 40% and repair it.

    \b
    Examples:
      pyrecon demo
      pyrecon demo --save-gappy gappy.nc --save-truth truth.nc
    """
    import numpy as np

    from pyrecon.demo.picture import save_picture
    from pyrecon.demo.wake import REYNOLDS, cylinder_wake
    from pyrecon.jobs import check_outputs

    picture = picture or _free_name(overwrite)
    if Path(picture).suffix.lower() != ".png":
        raise InputError(f"{picture}: the picture is a PNG file; end its name with .png")
    check_target(picture, overwrite)
    series_paths = [path for path in (save_gappy, save_truth) if path]
    check_outputs(series_paths, overwrite)

    if not as_json:
        click.echo(f"Simulating the wake of a cylinder at Re = {REYNOLDS}, and removing {_REMOVED_SHARE:.0%} of it")
    truth = cylinder_wake()
    gappy = truth.where(truth["u"].copy(data=np.random.default_rng(0).random(truth["u"].shape)) >= _REMOVED_SHARE)
    result = pyrecon.repair(gappy)
    analysis = pyrecon.analyse(result, truth)
    with atomic_output(picture, overwrite) as draft:
        title = f"Cylinder wake at Re = {REYNOLDS}, {_REMOVED_SHARE:.0%} removed: RRMSE {percent(analysis.rrmse())}"
        save_picture(draft, analysis, title)
    for path, series in ((save_gappy, gappy), (save_truth, truth)):
        if path:
            pyrecon.write(path, series, overwrite=overwrite)
    show(result, {**result.summary(), **analysis.errors(), "written": [picture, *series_paths]}, as_json)


def _free_name(overwrite: bool) -> str:
    """A second demo neither fails nor replaces the first one's picture."""
    names = (f"pyrecon-demo{f'-{number}' if number > 1 else ''}.png" for number in count(1))
    return next(name for name in names if overwrite or not Path(name).exists())
