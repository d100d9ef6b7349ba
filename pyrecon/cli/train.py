"""`pyrecon train`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pyrecon
from pyrecon.api.choices import TRAIN_METHODS
from pyrecon.atomic import check_target
from pyrecon.cli import options
from pyrecon.cli.console import show
from pyrecon.cli.upscale import centering_option, factor_option, time_factor_option

if TYPE_CHECKING:
    from pyrecon.api.trained import TrainedModel
    from pyrecon.jobs import Input

_FOR_A_BASIS = ("rank", "periodic", "seed", "progress")


@click.command("train")
@options.input_options
@click.option("-o", "--output", "path", metavar="MODEL", required=True, help="The model file to write.")
@click.option(
    "--method",
    type=click.Choice([*TRAIN_METHODS, "basis"], case_sensitive=False),
    default="auto",
    help="The C library can run linear and basis; a basis repairs.  [default: auto]",
)
@factor_option
@time_factor_option
@click.option("--coarse", metavar="FILE", help="The coarse counterpart of IN, in place of a factor.")
@centering_option
@click.option("--validation", type=float, metavar="SHARE", help="Of the snapshots, before the test.  [default: 0.16]")
@click.option("--test", type=float, metavar="SHARE", help="Of the snapshots, at the end.  [default: 0.2]")
@options.list_option("--width", click.INT, "N", "Twin decoder: units in a hidden layer.")
@options.list_option("--depth", click.INT, "N", "Twin decoder: hidden layers.")
@options.list_option("--activation", click.STRING, "NAME", "Twin decoder: such as elu, relu or tanh.")
@options.list_option("--learning-rate", click.FLOAT, "RATE", "Twin decoder: Adam's first rate.")
@options.list_option("--batch-size", click.INT, "N", "Twin decoder: snapshots in a step.")
@click.option("--search", is_flag=True, default=None, help="Twin decoder: search the default grid of the five above.")
@click.option("--epochs", type=int, help="Twin decoder: the most epochs.")
@click.option("--patience", type=int, help="Twin decoder: epochs without a gain after which to stop.")
@click.option("--checkpoint", metavar="FOLDER", help="Twin decoder: keep the trials here, and resume from them.")
@click.option("--rank", type=int, help="Basis: its modes.  [default: chosen from the data]")
@options.report_option
@options.overwrite_option
@options.periodic_option
@options.seed_option
@options.device_option
@options.progress_option
@options.json_option
def command(source: "Input", path: str, method: str, overwrite: bool, as_json: bool, **settings: Any) -> None:
    """Learn to upscale from fine data, or fit a basis for repair.

    IN is a file, or a folder, a glob or several files with one snapshot each.

    \b
    Examples:
      pyrecon train fine.nc --factor 4 -o wake.model --report wake.html
      pyrecon train dns.nc --coarse les.nc -o pair.model
      pyrecon train fine.npy --factor 4 --method twin_decoder --search --checkpoint trials -o twin.model
      pyrecon train run3/ --method basis --rank 50 -o run3.model
    """
    settings = options.given(settings)
    if unused := [name for name in settings if (name not in _FOR_A_BASIS if method == "basis" else name == "rank")]:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in unused)
        raise click.UsageError(f"--method {method} does not use {flags}; leave that out")
    if method != "basis" and not settings.keys() & {"factor", "time_factor", "coarse"}:
        raise click.UsageError("say what to learn, with --factor, --time-factor or --coarse, or choose --method basis")
    from pyrecon.jobs import check_report

    report = settings.pop("report", None)
    check_target(path, overwrite)
    if report:
        check_report(report, overwrite)
        if Path(report).resolve() == Path(path).resolve():
            raise click.UsageError("the model and the report have the same name; give each its own")
    data = source.read()
    if "coarse" in settings:
        settings["coarse"] = replace(source, sources=[settings["coarse"]], coords={}).read()
    settings |= source.solid_option()
    with source.named():
        model = (
            pyrecon.fit_basis(data, **settings) if method == "basis" else pyrecon.train(data, method=method, **settings)
        )
    model.save(path, overwrite=overwrite)
    if report:
        _write_report(report, model, f"Model of {source.short_name}, on its test snapshots", overwrite)
    show(model, {"input": source.name, **model.summary(), "written": [path, *filter(None, [report])]}, as_json)


def _write_report(path: str, model: "TrainedModel", title: str, overwrite: bool) -> None:
    from pyrecon.report.page import write_report

    shown = ("test_error", "cubic_error", "test_rrmse", "cubic_rrmse", "snapshots", "setting")
    facts = {key: value for key, value in model.summary().items() if key in shown}
    result, fine = model.test_result(), model.test_pair()[1]
    write_report(path, result, fine, title=title, facts=facts, curves=model.curves, overwrite=overwrite)
