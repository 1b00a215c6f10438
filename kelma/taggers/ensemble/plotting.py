"""Plot the precision and coverage of each pseudo-labelling round."""

import io
from typing import Any

SERIES = (
    ("held_out_precision", "Held-out precision", "#b4530a", "o-"),
    ("coverage", "Pool labelled", "#1f5fa8", "s-"),
    ("held_out_coverage", "Held-out posts labelled", "#6b7280", "^:"),
)


def plot_report(report: dict[str, Any]) -> bytes:
    """Return a PNG of the rounds in `report`, with precision above and coverage below."""
    from matplotlib.figure import Figure  # slow to import, and workers do not need it
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    rounds, figure = report["rounds"], Figure((7, 5), dpi=130, layout="constrained")
    precision, coverage = figure.subplots(2, sharex=True)
    for (key, name, colour, style), axes in zip(SERIES, (precision, coverage, coverage), strict=True):
        if points := [(metrics["round"], metrics[key]) for metrics in rounds if metrics[key] is not None]:
            axes.plot(*zip(*points, strict=True), style, color=colour, label=name, clip_on=False)
            axes.legend(frameon=False)
    min_precision = min(
        (metrics["held_out_precision"] for metrics in rounds if metrics["held_out_labelled"]), default=1
    )
    precision.set(title="Self-labelling, up to each round", ylabel="Precision", ylim=(max(min_precision - 0.1, 0), 1))
    coverage.set(xlabel="Round, and its threshold", ylabel="Coverage", ylim=(0, 1), xlim=(0.7, len(rounds) + 0.3))
    coverage.set_xticks(
        [metrics["round"] for metrics in rounds],
        [f"{metrics['round']}\n{metrics['threshold']:g}" for metrics in rounds],
    )
    for axes, placeholder in (
        (precision, "No held-out post was labelled"),
        (coverage, "No pool and no held-out posts"),
    ):
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
        if not axes.lines:
            axes.text(0.5, 0.5, placeholder, ha="center", transform=axes.transAxes)
    figure.savefig(image := io.BytesIO(), format="png")
    return image.getvalue()
