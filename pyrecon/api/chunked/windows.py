"""Overlapping stretches of time, all of one length so that code is compiled once."""

from dataclasses import dataclass

import numpy as np

FADE = 8  # snapshots over which one window takes over from the one before
_MARGIN = 4  # snapshots at a window's end that only inform the others
OVERLAP = FADE + 2 * _MARGIN
SHORTEST = 2 * OVERLAP


@dataclass(frozen=True)
class Window:
    """Positions in the series."""

    read: range
    kept: range  # shares its first FADE snapshots with the window before, and its last with the next
    is_last: bool

    def stretches(self, measured: np.ndarray) -> list[range]:
        """What to read, given which (component, snapshot) holds a measurement.

        An end that lies in a run of missing snapshots gets the nearest measured one, to interpolate towards.
        """
        first, last = self.read[0], self.read[-1]
        beyond = set()
        for snapshots in map(np.flatnonzero, measured):
            beyond |= {*snapshots[snapshots <= first][-1:].tolist(), *snapshots[snapshots >= last][:1].tolist()}
        return sorted([self.read, *(range(at, at + 1) for at in beyond - {first, last})], key=lambda part: part.start)


def plan_windows(snapshots: int, longest: int) -> list[Window]:
    if snapshots <= longest:
        return [Window(range(snapshots), range(snapshots), True)]
    count = -(-(snapshots - OVERLAP) // (longest - OVERLAP))
    length = -(-(snapshots + (count - 1) * OVERLAP) // count)
    starts = [(snapshots - length) * number // (count - 1) for number in range(count)]
    firsts = [0, *(start + _MARGIN for start in starts[1:])]
    stops = [*(first + FADE for first in firsts[1:]), snapshots]
    return [
        Window(range(start, start + length), range(first, stop), stop == snapshots)
        for start, first, stop in zip(starts, firsts, stops, strict=True)
    ]
