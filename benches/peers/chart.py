"""The speed-ups as an SVG bar chart."""

from itertools import cycle

from training_report import Contests, by_threads, mean, thread_count

# Middle tones on no background, which read on light and dark pages alike.
INK, COLOURS = "#7a828c", ("#2f81f7", "#d97a1e", "#2da44e", "#a371f7")
LABELS, PANEL, LONGEST_BAR, TOP, BAR, GAP = 120, 340, 280, 58, 12, 10
TITLES = ("Speed-up over the fastest comparable peer", "Speed-up over XGBoost")


def text(x: float, y: float, words: str, style: str = "") -> str:
    """A label, with `style` as further attributes."""
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{words}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    """A bar, or a swatch of the legend."""
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{BAR - 2}" fill="{colour}"/>'


def svg(held: Contests) -> str:
    """Two panels, each with a bar per workload and thread count, and a line at parity."""
    fields = by_threads(held)
    names = [*dict.fromkeys(name for name, _ in held), "geometric mean"]
    pitch = BAR * len(fields) + GAP
    bottom, bold = TOP + pitch * len(names), 'font-weight="bold"'
    shapes = [
        text(LABELS - 8, TOP + pitch * (row + 0.5) - 2, name, 'text-anchor="end"')
        for row, name in enumerate(names)
    ]
    for place, (threads, colour) in enumerate(zip(fields, cycle(COLOURS))):
        x = LABELS + 100 * place
        shapes += [bar(x, 10, 14, colour), text(x + 20, 19, thread_count(threads))]

    for panel, title in enumerate(TITLES):
        series = []
        for field in fields.values():
            ratios = {n: c.speed_up("xgboost" if panel else c.rival()) for n, c in field.items()}
            series.append(ratios | {names[-1]: mean(list(ratios.values()))})
        left = LABELS + PANEL * panel
        unit = LONGEST_BAR / max(ratio or 1 for ratios in series for ratio in (1, *ratios.values()))
        shapes.append(text(left, TOP - 14, title, bold))
        for place, (ratios, colour) in enumerate(zip(series, cycle(COLOURS))):
            for row, name in enumerate(names):
                if ratio := ratios.get(name):
                    y, end = TOP + pitch * row + BAR * place, left + unit * max(ratio, 1)
                    shapes.append(bar(left, y, unit * ratio, colour))
                    shapes.append(text(end + 4, y + 9, f"{ratio:.2f}x", 'font-size="11"'))
        line = f'<path d="M{left + unit:.1f} {TOP - 6}V{bottom - 4}" stroke="{INK}"/>'
        shapes += [line, text(left + unit, bottom + 10, "1x", 'text-anchor="middle"')]

    width, height = LABELS + 2 * PANEL, bottom + 20
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join(
        [head, "<title>Tallyboost's speed-up in training</title>", *shapes, "</svg>\n"]
    )
