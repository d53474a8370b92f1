"""Rate against order as SVG: a panel for each device, shape and equation."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from .programs import require
from .results import Results
from .tables import best_pyfr

PANELS = {
    "wave-{}": "Wave on tetrahedra",
    "euler-{}": "Euler on tetrahedra",
    "wave-{}-hexahedra": "Wave on hexahedra",
    "euler-{}-hexahedra": "Euler on hexahedra",
}
"""Their titles, by the names of their rows without the order."""
COLUMNS = 2
STYLES = {
    "opflow": ("#0b66c3", "none"),
    "hand-written baseline": ("#d95f02", "6 4"),
    "PyFR": ("#666666", "2 3"),
    "spectral, 512³ points": ("#333333", "6 4"),
}
WIDTH, HEIGHT, LEGEND = 440, 300, 36
LEFT, RIGHT, TOP, BOTTOM = 68, WIDTH - 20, 36, HEIGHT - 52


@dataclass(frozen=True)
class Panel:
    title: str
    curves: dict[str, dict[int, float]]
    """Rates, by program and order."""


def panel_of(results: Results, rows: str) -> Panel:
    curves: dict[str, dict[int, float]] = {}
    for order in range(1, 9):
        row = rows.format(order)
        pyfr = max(best_pyfr(results, row, variant)[0] or 0 for variant in ("", "-lobatto"))
        rates = (results.rate(row), results.rate(row, "baseline"), pyfr)
        for program, rate in zip(("opflow", "hand-written baseline", "PyFR"), rates, strict=True):
            if rate:
                curves.setdefault(program, {})[order] = rate
    return Panel(f"{PANELS[rows]}, {results.device}", curves)


def text(x: float, y: float, content: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {more}>{escape(content)}</text>'


def curve(points: Sequence[tuple[float, float]], colour: str, dashes: str = "none", width: int = 2) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    style = f'fill="none" stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}"'
    return f'<polyline points="{path}" {style}/>'


def ticks_up_to(highest: float) -> list[float]:
    power = 10.0 ** math.floor(math.log10(highest / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if highest <= 6 * power * factor)
    return [i * step for i in range(math.ceil(highest / step) + 1)]


def scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (value - low) / (high - low) * (end - start)


def axes(
    title: str, labels: tuple[str, str], marks: Mapping[int, float], ticks: Sequence[float]
) -> Iterator[str]:
    """`marks` are the numbers along the bottom, with their places. `ticks` rise from 0 to the top."""
    y = scale(0, ticks[-1], BOTTOM, TOP)
    yield text((LEFT + RIGHT) / 2, TOP - 14, title, more='font-weight="bold"')
    yield text((LEFT + RIGHT) / 2, BOTTOM + 38, labels[0])
    yield text(-(TOP + BOTTOM) / 2, 20, labels[1], more='transform="rotate(-90)"')
    for tick in ticks:
        yield curve([(LEFT, y(tick)), (RIGHT, y(tick))], "#dddddd" if tick else "#333333", width=1)
        yield text(LEFT - 8, y(tick) + 4, f"{tick:g}", "end")
    for mark, x in marks.items():
        yield text(x, BOTTOM + 18, str(mark))


def draw(panel: Panel) -> Iterator[str]:
    orders = sorted({order for rates in panel.curves.values() for order in rates})
    ticks = ticks_up_to(max(max(rates.values()) for rates in panel.curves.values()))
    x, y = scale(orders[0] - 0.4, orders[-1] + 0.4, LEFT, RIGHT), scale(0, ticks[-1], BOTTOM, TOP)

    yield from axes(panel.title, ("Polynomial order", "GDOF/s in float64"), {n: x(n) for n in orders}, ticks)
    for program, rates in reversed(panel.curves.items()):
        points = [(x(order), y(rate)) for order, rate in rates.items()]
        yield curve(points, *STYLES[program])
        yield from (
            f'<circle cx="{u:.1f}" cy="{v:.1f}" r="3.5" fill="{STYLES[program][0]}"/>' for u, v in points
        )


def legend(programs: Sequence[str]) -> Iterator[str]:
    left = LEFT
    for program in programs:
        yield curve([(left, 18), (left + 30, 18)], *STYLES[program])
        yield text(left + 36, 22, program, "start")
        left += 64 + 7 * len(program)


def figure(panels: Sequence[Iterable[str]], programs: Sequence[str]) -> str:
    width, height = COLUMNS * WIDTH, LEGEND + math.ceil(len(panels) / COLUMNS) * HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        *legend(programs),
    ]
    for i, panel in enumerate(panels):
        left, top = i % COLUMNS * WIDTH, LEGEND + i // COLUMNS * HEIGHT
        parts += [f'<g transform="translate({left} {top})">', *panel, "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def plot(devices: Sequence[Results]) -> str:
    drawn = [panel for results in devices for rows in PANELS if (panel := panel_of(results, rows)).curves]
    require(bool(drawn), "there is no wave or Euler row to plot")
    programs = [program for program in STYLES if any(program in panel.curves for panel in drawn)]
    return figure(list(map(draw, drawn)), programs)
