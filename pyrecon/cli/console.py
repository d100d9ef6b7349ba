"""What the commands print: results on standard output, warnings on standard error."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

import click

from pyrecon.report.numbers import percent

_FLAGS = {
    **{f"{name}=": f"--{name}" for name in ("solid", "axes", "coords", "rank", "periodic")},
    "solid=False": "--no-solid",
    "outliers=True": "--outliers",
    "max_iter": "--max-iter",
    "np.where(np.isinf(a), np.nan, a)": "--missing inf --missing -inf",
}


def in_command_terms(message: str) -> str:
    """The library's advice names Python arguments; here the user needs the options."""
    message = re.sub(r" \((?:variables=|overwrite=True|missing=0)\)", "", message).replace("axes= (--axes)", "--axes")
    for argument, flag in _FLAGS.items():
        if flag not in message:
            message = re.sub(rf"(?<![\w/]){re.escape(argument)}(?=[\s,;)]|$)", flag, message)
    return message


def show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    text = in_command_terms(" ".join(str(message).split()))
    click.echo(f"Warning: {text}", err=True)
    if context := click.get_current_context(silent=True):
        context.meta.setdefault("warnings", []).append(text)


def show(text: object, summary: Mapping[str, Any], as_json: bool) -> None:
    """Print `text` and the files that `summary` lists as "written", or the summary as JSON."""
    if as_json:
        warned = click.get_current_context().meta.get("warnings", [])
        click.echo(json.dumps(_plain({**summary, "warnings": warned}), indent=2))
        return
    click.echo(in_command_terms(str(text)))
    if "rrmse" in summary:
        click.echo(
            f"RRMSE against the truth: {percent(summary['rrmse'])} overall, {percent(summary['rrmse_at_gaps'])} at "
            f"the gaps ({percent(summary['gap_error'])} of the fluctuations there)"
        )
    if summary.get("written"):
        click.echo(f"Wrote {', '.join(summary['written'])}")


def _plain(value: Any) -> Any:
    """JSON has no arrays of NumPy's, and no NaN."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
