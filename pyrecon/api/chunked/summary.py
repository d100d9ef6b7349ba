"""The facts of a whole series, from those of its chunks."""

import math
from collections import Counter
from typing import Any

import numpy as np

from pyrecon.api import summaries
from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.pieces import Piece
from pyrecon.api.chunked.tiling import Place


class Totals:
    def __init__(self, outline: Outline, chunks: int, solid_is_inferred: bool) -> None:
        self._outline, self._chunks, self._solid_is_inferred = outline, chunks, solid_is_inferred
        self._facts: list[dict[str, Any]] = []  # of the chunks that a method ran on
        self._solid_values = 0
        self._solid_points: dict[Place, np.ndarray] = {}  # packed bits, by place in space
        self.settings: dict[str, Any] = {}

    def add(self, place: Place, piece: Piece) -> None:
        facts = dict(piece.facts)
        self._solid_values += facts["solid_count"]
        self._solid_points[place[:-1]] = facts.pop("solid_points") | self._solid_points.get(place[:-1], False)
        if piece.method:
            self._facts.append(facts)
            self.settings = piece.settings

    @property
    def method(self) -> str:
        return Counter(part["method"] for part in self._facts).most_common(1)[0][0]

    def _solid_note(self) -> str:
        if self._chunks == 1:
            return self._facts[0]["solid"]
        count = sum(int(np.unpackbits(points).sum()) for points in self._solid_points.values())
        if self._solid_is_inferred:
            return f"{summaries.solid_points(count)}, inferred from the whole series; give solid= to overrule"
        reasons = (part["solid"].partition(", ")[2] for part in self._facts)
        return ", ".join(filter(None, [summaries.solid_points(count), max(reasons, key=len)]))

    def summary(self) -> dict[str, Any]:
        """The facts of the run, ready for JSON."""
        parts, series = self._facts, self._outline.series
        shape = series.layout.outward_list(self._outline.result.shape, 1)
        filled = [part["filled_count"] for part in parts]
        errors = [part["expected_error"] for part in parts]
        known = sum(filled) and None not in errors
        summary = {
            "method": self.method,
            "axes": series.layout.letters,
            "shape": shape,
            "chunks": self._chunks,
            "filled": sum(filled),
            "filled_share": sum(filled) / max(1, math.prod(shape) - self._solid_values),
            "solid": self._solid_note(),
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
