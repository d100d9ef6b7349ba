"""The facts of a whole series, from those of its windows."""

import math
from collections import Counter
from typing import Any

import numpy as np

from pyrecon.api import summaries
from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.pieces import Piece


class Totals:
    def __init__(self, outline: Outline, chunks: int, solid_is_inferred: bool) -> None:
        self._outline, self._chunks, self._solid_is_inferred = outline, chunks, solid_is_inferred
        self._facts: list[dict[str, Any]] = []
        self.settings: dict[str, Any] = {}

    def add(self, piece: Piece) -> None:
        self._facts.append(piece.facts)
        self.settings = piece.settings

    def summary(self) -> dict[str, Any]:
        """The facts of the run, ready for JSON."""
        parts, series = self._facts, self._outline.series
        shape = series.layout.outward_list((series.shape[0], *self._outline.lattice.fine), 1)
        filled = [part["filled_count"] for part in parts]
        errors = [part["expected_error"] for part in parts]
        known = sum(filled) and None not in errors
        solid = parts[0]["solid"]
        if self._solid_is_inferred:
            solid = solid.partition(", ")[0] + ", inferred from the whole series; give solid= to overrule"
        summary = {
            "method": Counter(part["method"] for part in parts).most_common(1)[0][0],
            "axes": series.layout.letters,
            "shape": shape,
            "chunks": self._chunks,
            "filled": sum(filled),
            "filled_share": sum(filled) / max(1, math.prod(shape) - sum(part["solid_count"] for part in parts)),
            "solid": solid,
            "expected_error": np.sqrt(np.average(np.square(errors), 0, filled)).tolist() if known else None,
            "rank": max(filter(None, (part["rank"] for part in parts)), default=None),
            "converged": all(part["converged"] for part in parts),
            "iterations": max(part["iterations"] for part in parts),
        }
        if "outliers" in parts[0]:
            summary["outliers"] = sum(part["outliers_count"] for part in parts)
            summary["outliers_replaced"] = parts[0]["outliers_replaced"]
        return summary

    def __str__(self) -> str:
        facts = self.summary()
        how = f"{facts['method']}, in {self._chunks} chunk{'s' * (self._chunks > 1)}"
        upscaled = f"upscaled to {summaries.size(facts['shape'])} ({facts['axes']}) by {how}"
        return summaries.paragraph(
            upscaled if self._outline.upscales else summaries.filled(facts, how),
            facts["solid"],
            summaries.expected_error(facts),
            summaries.outliers(facts),
            "" if facts["converged"] else "NOT converged in every chunk",
        )
