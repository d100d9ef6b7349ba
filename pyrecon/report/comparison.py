"""The outcome of `evaluate` as tables, plots and a page."""

import math
import os
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from pyrecon.report.html import Picture, Section, Table, write_page
from pyrecon.report.numbers import percent
from pyrecon.report.style import COLOURS, axes_or_new, finish

_SCORES = {"gap_error": "Gap error", "rrmse_at_gaps": "RRMSE at gaps", "rrmse": "RRMSE"}
_PAPER_SCORES = {"rrmse": "measured values kept", "rrmse_denoised": "the model's value everywhere"}
_EXPLANATION = (
    "Gap error is the error at the removed values over the fluctuations there: the true time mean scores 100%. "
    "Seconds include compilation, on a method's first run."
)
_PAPER_EXPLANATION = "RRMSE over all values. The twin decoder is scored on the last 20% of the snapshots."


def method_bars(scores: pd.DataFrame, score: str = "gap_error", ax: Axes | None = None) -> Axes:
    """One bar a row of `scores`, which are the rows of one kind of damage."""
    ax = axes_or_new(ax)
    colours = [COLOURS[0] if value == scores[score].min() else "#a9b8c6" for value in scores[score]]
    bars = ax.barh([_variant(row) for row in scores.itertuples()], 100 * scores[score].fillna(0), color=colours)
    ax.bar_label(bars, [percent(value) for value in scores[score]], padding=3)
    ax.invert_yaxis()
    ax.margins(x=0.18)
    ax.set_axisbelow(True)
    return finish(ax, _case(next(scores.itertuples())), f"{_SCORES.get(score, score)} [%]", "")


def study_lines(scores: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The RRMSE of each variant against the damage, for the repair rows or the upscaling rows of the paper's study."""
    ax = axes_or_new(ax)
    colours = dict(zip(scores["rank"].fillna(0).unique(), cycle(COLOURS)))
    for name, runs in scores.groupby([_variant(row) for row in scores.itertuples()], sort=False):
        first = runs.iloc[0]
        style = ("s" if first["method"] == "hosvd" else "o") + ("--" if str(first["init"]) == "zeros" else "-")
        colour = colours[runs["rank"].fillna(0).iloc[0]]
        ax.plot([_amount(row) for row in runs.itertuples()], 100 * runs["rrmse"], style, color=colour, label=name)
    ax.set_ylim(bottom=0)
    is_coarse = scores["damage"].iloc[0] == "coarse"
    finish(ax, "Superresolution" if is_coarse else "Repair", "points kept" if is_coarse else "gaps", "RRMSE [%]")
    ax.legend(frameon=False, fontsize="x-small", handlelength=3.5, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def comparison_text(scores: pd.DataFrame, paper: bool) -> str:
    blocks = []
    for table in _tables(scores, paper):
        rows = [table.columns, *table.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
        blocks.append("\n".join([table.caption, *(f"  {line}" for line in lines)]))
    return "\n\n".join([*blocks, "\n".join([_PAPER_EXPLANATION if paper else _EXPLANATION, *_notes(scores)])])


def write_comparison(
    path: str | os.PathLike[str], scores: pd.DataFrame, title: str, paper: bool = False, overwrite: bool = False
) -> None:
    if paper:
        pictures = [Picture.of(study_lines, part) for _, part in scores.groupby("damage", sort=False)]
    else:
        pictures = [Picture.of(method_bars, case, height=1.2 + 0.32 * len(case)) for case in _cases(scores)]
    sections = [
        Section("Errors", _PAPER_EXPLANATION if paper else _EXPLANATION, pictures=pictures),
        Section("Tables", tables=_tables(scores, paper)),
    ]
    write_page(path, title, sections, _notes(scores), overwrite)


def _tables(scores: pd.DataFrame, paper: bool) -> list[Table]:
    if paper:
        parts = [part for _, part in scores.groupby("damage", sort=False)]
        return [_study_table(part, score) for part in parts for score in _PAPER_SCORES]
    return [_case_table(case) for case in _cases(scores)]


def _case_table(case: pd.DataFrame) -> Table:
    rows = [
        (
            _variant(row),
            *(percent(getattr(row, score)) for score in _SCORES),
            "–" if math.isnan(row.seconds) else f"{row.seconds:.2f}",
        )
        for row in case.sort_values("gap_error", kind="stable").itertuples()
    ]
    return Table(rows, ("Method", *_SCORES.values(), "Seconds"), _case(next(case.itertuples())))


def _study_table(part: pd.DataFrame, score: str) -> Table:
    """The damage runs down and the rank across."""
    is_coarse = part["damage"].iloc[0] == "coarse"
    cells: dict[str, dict[str, str]] = {}
    for row in part.itertuples():
        heading = f"{_amount(row)} ({row.factor})" if is_coarse else f"{_amount(row)}, {row.init} start"
        cells.setdefault(heading, {})[_variant(row, with_start=False)] = percent(getattr(row, score))
    columns = ("Points kept" if is_coarse else "Gaps", *next(iter(cells.values())))
    caption = f"{'Superresolution' if is_coarse else 'Repair'}: RRMSE with {_PAPER_SCORES[score]}"
    return Table([(heading, *row.values()) for heading, row in cells.items()], columns, caption)


def _cases(scores: pd.DataFrame) -> list[pd.DataFrame]:
    return [case for _, case in scores.groupby(["damage", "share", "factor"], sort=False, dropna=False)]


def _notes(scores: pd.DataFrame) -> list[str]:
    return [f"{_case(row)}; {_variant(row)}: {row.note}" for row in scores.itertuples() if row.note]


def _case(row: Any) -> str:
    return f"Upscaling by {row.factor}" if row.damage == "coarse" else f"{_amount(row)} removed, {row.damage}"


def _amount(row: Any) -> str:
    if row.damage == "coarse":
        return f"1/{math.prod(map(int, row.factor.split('x')))}"
    return f"{100 * row.share:g}%"


def _variant(row: Any, with_start: bool = True) -> str:
    rank = "" if pd.isna(row.rank) else f" rank {row.rank}"
    return row.method.replace("_", " ") + rank + (f", {row.init} start" if with_start and pd.notna(row.init) else "")
