"""The sentences that results share. `facts` is a `summary()`; a sentence is empty if there is nothing to say."""

from collections.abc import Iterable, Mapping
from typing import Any

Facts = Mapping[str, Any]


def paragraph(*lines: str) -> str:
    return "\n".join(line[0].upper() + line[1:] for line in lines if line)


def size(lengths: Iterable[int]) -> str:
    return "×".join(map(str, lengths))


def solid_points(count: int) -> str:
    return f"{count:,} solid point{'s' * (count > 1)}" if count else "no solid points"


def filled(facts: Facts, how: str) -> str:
    series = f"{size(facts['shape'])} ({facts['axes']})"
    return f"filled {facts['filled']:,} values ({facts['filled_share']:.1%}) of {series} by {how}"


def expected_error(facts: Facts) -> str:
    if not (facts["expected_error"] and facts["filled"]):
        return ""
    return "expected RMS error of the new values: " + ", ".join(f"{error:.3g}" for error in facts["expected_error"])


def outliers(facts: Facts) -> str:
    count = facts.get("outliers") or 0
    values = f"{count:,} spurious value{'s' * (count != 1)}"
    if facts.get("outliers_replaced"):
        return f"replaced {values}"
    return f"kept what looks like {values}; outliers=True replaces them" if count else ""


def convergence(converged: bool, iterations: int) -> str:
    return f"{'converged' if converged else 'NOT converged'} after {iterations} iterations" if iterations else ""
