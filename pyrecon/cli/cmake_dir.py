"""`pyrecon cmake-dir`."""

from pathlib import Path

import click


@click.command("cmake-dir")
def command() -> None:
    """Print the folder where CMake finds libpyrecon.

    \b
    Example:
      cmake -S . -B build -Dpyrecon_DIR="$(pyrecon cmake-dir)"
    """
    import _pyrecon

    click.echo(Path(_pyrecon.__file__).parent / "libpyrecon" / "lib" / "cmake" / "pyrecon")
