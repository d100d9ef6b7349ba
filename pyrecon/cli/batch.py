"""`pyrecon batch`. Its commands take every option of the single ones that they do not define themselves."""

from typing import TYPE_CHECKING, Any

import click

from pyrecon.cli import options, repair, upscale
from pyrecon.cli.console import in_command_terms, show
from pyrecon.cli.single import chosen_operation

if TYPE_CHECKING:
    from pyrecon.jobs import Input

_INTERRUPTED = 130


@click.group("batch")
def command() -> None:
    """Repair or upscale many series, on all cores or on a cluster.

    A file that fails does not stop the others, and the same command resumes.

    \b
    Examples:
      pyrecon batch repair 'runs/*.nc' -o repaired
      pyrecon batch repair 'piv/run*' -o repaired --outliers --report
      pyrecon batch upscale coarse/ -o fine --model wake.model --scheduler tcp://head:8786
    """


def _add_batch_of(single: click.Command) -> None:
    name = str(single.name)

    @command.command(
        name,
        help=f"{name.capitalize()} each input into a folder.\n\nIN is a file, a glob or a folder. A folder of text "
        "files is one series; in any other, each file is one.",
    )
    @options.input_options
    @click.option("-o", "--output", "path", metavar="DIR", required=True, help="The folder of the results.")
    @click.option("--format", metavar="ENDING", help="Of the results, as in nc or zarr.  [default: the input's]")
    @click.option("--series", is_flag=True, help="Take every folder as one series.")
    @click.option("--denoised", is_flag=True, help="Also write the model's values, as NAME.denoised.ENDING.")
    @click.option("--std", is_flag=True, help="Also write the uncertainties, as NAME.std.ENDING.")
    @click.option("--report", is_flag=True, help="Also write the error analysis, as NAME.ENDING.html.")
    @click.option("--truth", metavar="DIR", help="The complete series, under the inputs' names.")
    @click.option("--overwrite", is_flag=True, help="Replace files in DIR that this batch did not write.")
    @click.option("--workers", type=click.IntRange(1), metavar="N", help="Processes.  [default: one a core, as fit]")
    def run(source: "Input", path: str, scheduler: str | None, as_json: bool, **rest: Any) -> None:
        from pyrecon.batch.layout import Destination
        from pyrecon.batch.running import run_batch
        from pyrecon.cluster import connected

        outputs = {key: rest.pop(key) for key in ("format", "denoised", "std", "report", "truth", "overwrite")}
        running = {key: rest.pop(key) for key in ("series", "workers", "memory", "progress")}
        operation = chosen_operation(name, **rest)
        try:
            with connected(scheduler) as client:
                result = run_batch(operation, source, Destination(path, **outputs), client=client, **running)
        except KeyboardInterrupt:
            click.echo("Interrupted. Finished files are kept, and the same command resumes.", err=True)
            raise SystemExit(_INTERRUPTED) from None
        show(result, result.summary(), as_json)
        for message in result.messages():
            click.echo(in_command_terms(message), err=True)
        if result.failed:
            raise SystemExit(1)

    own = {parameter.name for parameter in run.params}
    run.params += [parameter for parameter in single.params if parameter.name not in own]


_add_batch_of(repair.command)
_add_batch_of(upscale.command)
