"""A counterexample as a picture: the data, the right curve and, however far off, the student's."""

import jinja2

from fitgrade.results.record import Pairs, Plot

WIDTH, HEIGHT, MARGIN = 420, 240, 40
ROOM = 3  # how many times the data's own height a curve may stray, and share one frame with it
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("fitgrade.reports"), autoescape=True, trim_blocks=True
)


def svg(plot: Plot) -> str:
    """One frame that holds every curve whole. If that flattens the data, a close-up follows."""
    near = [y for _, y in plot.points + plot.right]
    everything = near + [y for _, y in plot.yours]
    frames = [_frame(plot, min(everything), max(everything))]
    span = (max(near) - min(near)) or 1
    if max(everything) - min(everything) > (1 + ROOM) * span:
        frames.append(_frame(Plot(plot.points, [], plot.right), min(near), max(near)))
    template = _TEMPLATES.get_template("plot.svg")
    return template.render(frames=frames, height=HEIGHT, drawn=bool(plot.yours))


def _frame(plot: Plot, low: float, high: float) -> dict[str, object]:
    xs = [x for x, _ in plot.points + plot.right]
    left, right = min(xs), max(xs)

    def placed(pairs: Pairs) -> Pairs:
        spots = []
        for x, y in pairs:
            across = _share(x, left, right) * (WIDTH - 2 * MARGIN)
            up = _share(y, low, high) * (HEIGHT - 2 * MARGIN)
            spots.append((round(MARGIN + 20 + across, 1), round(HEIGHT - MARGIN - up, 1)))
        return spots

    return {
        "points": placed(plot.points),
        "yours": placed(plot.yours),
        "right": placed(plot.right),
        "ticks": [_tick(value) for value in (left, right, low, high)],
    }


def _share(value: float, low: float, high: float) -> float:
    return (value - low) / (high - low) if high > low else 0.5


def _tick(value: float) -> str:
    """Short enough for the margin."""
    return f"{value:.4g}" if 0.01 <= abs(value) < 9999 or value == 0 else f"{value:.0e}"
