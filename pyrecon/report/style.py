"""What all plots share."""

from matplotlib.axes import Axes

# Okabe and Ito's colours stay distinct for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
SOLID_GREY = "#8c8c8c"


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def label(name: str, unit: str = "") -> str:
    """Users' names and units as plain text, where Matplotlib would read dollars as mathematics."""
    text = f"{name} [{unit}]" if unit else name
    return "".join(filter(str.isprintable, text))[:60].replace("$", r"\$").lstrip("_")


def finish(ax: Axes, title: str, xlabel: str, ylabel: str) -> Axes:
    ax.set(title=title, xlabel=xlabel, ylabel=ylabel)
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, fontsize="small")
    return ax
