"""Draws accuracy against the number of labelled sentences."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def draw(points: dict[str, np.ndarray], path: Path) -> None:
    """`points` has [languages, seeds, (tags, trees)] under labels such as "ours, 50"."""
    figure = Figure((8, 3.2), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        for system, name in ("ours", "pyro_flowsyntax"), ("UDPipe", "UDPipe"):
            own = {k.split()[1]: v for k, v in points.items() if k.startswith(system)}
            sizes, means = [*map(int, own)], [v[..., column].mean() for v in own.values()]
            axes.plot(sizes, means, marker="o", label=name)
        axes.set_xscale("function", functions=(lambda n: np.sqrt(n + 5), lambda r: r**2 - 5))
        axes.set(title=["UPOS", "trees"][column], xlabel="labelled sentences", xlim=(-2, 440))
        axes.set_xticks([0, 10, 50, 100, 200, 400])
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("accuracy, %")
    figure.axes[0].legend(loc="lower right")
    figure.savefig(path, dpi=110)
