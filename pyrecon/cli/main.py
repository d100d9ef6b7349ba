"""The `pyrecon` command. Command modules import nothing heavy at their top, so that help appears at once."""

import warnings
from importlib import import_module
from typing import Any

import click

from pyrecon import __version__
from pyrecon.cli.console import in_command_terms, show_warning
from pyrecon.errors import InputError
from pyrecon.startup import prepare_process

# Each is the `command` of the module of its name.
COMMANDS = [
    "demo",
    "info",
    "repair",
    "upscale",
    "train",
    "evaluate",
    "batch",
    "cmake-dir",
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return import_module(f"pyrecon.cli.{name.replace('-', '_')}").command if name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            try:
                return super().invoke(ctx)
            except InputError as error:
                raise click.ClickException(in_command_terms(str(error))) from None
            except MemoryError:
                raise click.ClickException("out of memory; set a limit with --memory, as in --memory 2GB") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="pyrecon")
def main() -> None:
    """Repair gaps in, denoise and super-resolve gridded flow data.

    \b
    Examples:
      pyrecon demo
      pyrecon info run3/
      pyrecon repair run3/ -o run3.nc --report run3.html
    """
    prepare_process()
