"""Figures as text."""


def percent(fraction: float) -> str:
    """Three significant digits, and a dash for what is undefined."""
    if fraction != fraction:
        return "–"
    return f"{100 * fraction:.0f}%" if fraction >= 0.9995 else f"{100 * fraction:#.3g}%" if fraction else "0%"
