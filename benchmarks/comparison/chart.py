"""Draws each group's mean ratio as a bar, in SVG."""

from __future__ import annotations

from html import escape

LEFT = 130
TOP = 44
ROW = 26
LONGEST = 440


def draw(means: dict[str, float]) -> str:
    scale = LONGEST / max(1.0, *means.values())
    bottom = TOP + ROW * len(means)
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="24" font-weight="bold">'
        "How many times as fast as the best peer on each row (geometric mean)</text>",
    ]
    for place, (group, mean) in enumerate(means.items()):
        top = TOP + ROW * place
        colour = "#2a6f97" if mean >= 1 else "#b5651d"
        shapes += [
            f'<text x="{LEFT - 8}" y="{top + 14}" text-anchor="end">{escape(group)}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{mean * scale:.0f}" height="18" fill="{colour}"/>',
            f'<text x="{LEFT + max(mean, 1) * scale + 6:.0f}" y="{top + 14}">{mean:.2f}</text>',
        ]
    level = f"{LEFT + scale:.0f}"
    shapes += [
        f'<path d="M{level} {TOP - 6}V{bottom}" stroke="black" stroke-dasharray="3"/>',
        f'<text x="{level}" y="{bottom + 14}" text-anchor="middle">the best peer</text>',
    ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + LONGEST + 50}" '
        f'height="{bottom + 24}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])
