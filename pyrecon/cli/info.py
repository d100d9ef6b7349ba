"""`pyrecon info`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pyrecon
from pyrecon.cli import options
from pyrecon.cli.console import show
from pyrecon.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

    from pyrecon.jobs import Input


@click.command("info")
@options.input_options
@options.json_option
def command(source: "Input", as_json: bool) -> None:
    """Show the axes, gaps and solids of a series, or a saved model.

    \b
    Examples:
      pyrecon info run3/
      pyrecon info wake.npy --axes tyx --missing 0
      pyrecon info wake.model
    """
    from pyrecon.api.names import candidate_variables, choose_variables

    if len(source.sources) == 1 and _is_model(Path(source.name)):
        model = pyrecon.load_model(source.name)
        show(model, {"input": source.name, **model.summary()}, as_json)
        return
    dataset = source.read()
    try:
        groups = [choose_variables(dataset)]
    except InputError:
        # The user comes here to find out what to choose.
        groups = [[name] for name in candidate_variables(dataset)]
        if not groups:
            raise
    solid = source.solid_option()
    with source.named():
        fields = [_facts(dataset, names, solid) for names in groups]
    others = [str(name) for name in dataset if not any(name in names for names in groups)]
    blocks = [_text(facts) for facts in fields]
    blocks += [f"Passed through: {', '.join(others)}"] if others else []
    blocks += ["Several variables could be meant; choose with --var"] if len(groups) > 1 else []
    show("\n\n".join(blocks), {"input": source.name, "fields": fields, "passed_through": others}, as_json)


def _is_model(path: Path) -> bool:
    from pyrecon.api.model_file import MAGIC

    # What cannot be opened is left to the reader, which says why.
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC
    return False


def _facts(dataset: "xr.Dataset", names: list[str], solid: dict[str, Any]) -> dict[str, Any]:
    from pyrecon.api.describe import describe
    from pyrecon.api.names import axis_letters

    first = dataset[names[0]]
    axes = [
        {"axis": letter, "name": dim, "length": first.sizes[dim], "extent": _extent(first, str(dim))}
        for letter, dim in zip(axis_letters(first), first.dims, strict=True)
    ]
    units = {name: str(dataset[name].attrs.get("units", "")) for name in names}
    return {"variables": names, "units": units, "axes": axes, **describe(dataset, variables=names, **solid)}


def _extent(variable: "xr.DataArray", dim: str) -> str:
    if dim not in variable.coords:
        return ""
    at = variable[dim]
    ends = [f"{end:g}" if at.dtype.kind in "fiu" else str(end)[:19] for end in at.values[[0, -1]]]
    return f"{' to '.join(dict.fromkeys(ends))} {at.attrs.get('units', '')}".strip()


def _text(facts: dict[str, Any]) -> str:
    from pyrecon.api.describe import GAP_KINDS

    lines = [f"Variables ({facts['dtype']})"]
    lines += [
        f"  {name}: {low:.4g} to {high:.4g} {facts['units'].get(name, '')}"
        for name, (low, high) in facts["ranges"].items()
    ]
    lines.append("Axes")
    for axis in facts["axes"]:
        letter = "-" if axis["axis"] == "1" else axis["axis"]
        lines.append(f"  {letter}  {axis['name']:<10} {axis['length']:>6}  {axis['extent']}")
    lines.append(f"Gaps: {facts['gaps']:,} values ({facts['gap_share']:.1%})")
    lines += [
        f"  {count / facts['gaps']:6.1%} {GAP_KINDS[kind]}" for kind, count in facts["gap_kinds"].items() if count
    ]
    lines.append(f"Solids: {facts['solid']}")
    return "\n".join(line.rstrip() for line in lines)
