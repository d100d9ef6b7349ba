"""`pyrecon evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pyrecon
from pyrecon.api.choices import DAMAGE_SHARES, UPSCALE_METHODS
from pyrecon.atomic import atomic_output, check_target
from pyrecon.cli import options
from pyrecon.cli.console import show
from pyrecon.errors import InputError

if TYPE_CHECKING:
    from pyrecon.jobs import Input


_USUAL_SHARES = ", ".join(f"{kind} {share}" for kind, share in DAMAGE_SHARES.items())


@click.command("evaluate")
@options.input_options
@options.list_option("--method methods", click.STRING, "NAME", f"Of {', '.join(UPSCALE_METHODS)}.  [default: all]")
@options.list_option("--gaps gaps", click.STRING, "KIND", f"Of {', '.join(DAMAGE_SHARES)}.  [default: all]")
@options.list_option("--share shares", click.FLOAT, "SHARE", f"How much to remove.  [default: {_USUAL_SHARES}]")
@options.list_option("--factor factors", click.INT, "N", "Test upscaling from every N-th point.")
@options.list_option("--rank ranks", click.INT, "N", "Ranks of svd and hosvd.  [default: chosen by validation]")
@click.option("--paper", is_flag=True, help="Run the paper's whole study grid: 18 repairs and 16 upscalings.")
@click.option("-o", "--output", "table", metavar="FILE.csv", help="Write one row a run.")
@click.option("--report", metavar="FILE.html", help="Write the plots and tables as one web page.")
@options.overwrite_option
@options.periodic_option
@options.seed_option
@options.progress_option
@options.json_option
def command(
    source: "Input", table: str | None, report: str | None, overwrite: bool, as_json: bool, **settings: Any
) -> None:
    """Damage a complete series and compare the methods on it.

    \b
    Examples:
      pyrecon evaluate wake.npy --report methods.html
      pyrecon evaluate wake.npy --gaps patches --share 0.1,0.3 --method auto,linear -o scores.csv
      pyrecon evaluate wake.npy --factor 2,4
      pyrecon evaluate cylinder.mat --paper
    """
    from pyrecon.jobs import check_report
    from pyrecon.report.comparison import comparison_text, write_comparison

    if table:
        if Path(table).suffix.lower() != ".csv":
            raise InputError(f"{table}: the table is written as CSV; end its name with .csv")
        check_target(table, overwrite)
    if report:
        check_report(report, overwrite)
    dataset, solid = source.read(), source.solid_option()
    with source.named():
        scores = pyrecon.evaluate(dataset, **options.given(settings), **solid)
    if table:
        with atomic_output(table, overwrite) as draft:
            scores.to_csv(draft, index=False)
    if report:
        write_comparison(report, scores, f"Methods on {source.short_name}", settings["paper"], overwrite)
    written = [path for path in (table, report) if path]
    summary = {"input": source.name, "runs": scores.to_dict("records"), "written": written}
    show(comparison_text(scores, settings["paper"]), summary, as_json)
