"""Markup in which text is always escaped, and the frame that charts are drawn in."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape

from ..._base.escaping import printable

PALETTE = (
    *("#2166ac", "#e08214", "#1b9e77", "#d6604d", "#8073ac", "#8c510a"),
    *("#de77ae", "#4d4d4d", "#a6a61d", "#41b6c4", "#7fbc41", "#b2182b"),
)
GREY = "#8a8f98"


class Markup(str):
    """Text that is already HTML."""


def _short(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """An element. Whatever is not itself Markup is escaped."""
    inside = "".join(c if isinstance(c, Markup) else escape(printable(c)) for c in children)
    values = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(_short(v))}"'
        for key, v in attributes.items()
    )
    return Markup(f"<{name}{values}>{inside}</{name}>")


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def legend(entries: Iterable[tuple[object, str]]) -> Markup:
    return tag(
        "p",
        *(tag("span", tag("i", style=f"background:{fill}"), name) for name, fill in entries),
        class_="legend",
    )


def _ticks(low: float, high: float, least_step: float) -> list[float]:
    rough = (high - low) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = max(
        least_step, next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    )
    return [
        step * n for n in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    ]


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 6) + 0:g}"


@dataclass
class Frame:
    """A chart's axes, which turn values into positions."""

    x_range: tuple[float, float]
    y_range: tuple[float, float]
    x_label: str
    y_format: Callable[[float], str] = _number
    least_x_step: float = 0.0

    def x(self, value: float) -> float:
        return 48 + 410 * float(value - self.x_range[0]) / (self.x_range[1] - self.x_range[0])

    def y(self, value: float) -> float:
        return 220 - 210 * float(value - self.y_range[0]) / (self.y_range[1] - self.y_range[0])

    def line(self, xs: Sequence[float], ys: Sequence[float], stroke: str) -> Markup:
        points = [f"{self.x(x):.1f},{self.y(y):.1f}" for x, y in zip(xs, ys, strict=True) if y == y]
        return tag("polyline", points=" ".join(points[:1] + points), stroke=stroke, class_="series")

    def bar(
        self, xs: tuple[float, float], ys: tuple[float, float], title: str, **style: object
    ) -> Markup:
        left, top = self.x(xs[0]), self.y(ys[1])
        size = {"width": self.x(xs[1]) - left, "height": self.y(ys[0]) - top}
        return tag("rect", tag("title", title), x=left, y=top, **size, **style)

    def draw(self, description: str, marks: Iterable[Markup]) -> Markup:
        axes = [tag("text", self.x_label, x=253, y=256, text_anchor="middle")]
        for value in _ticks(*self.y_range, 0):
            axes.append(tag("line", x1=48, x2=458, y1=self.y(value), y2=self.y(value)))
            axes.append(
                tag("text", self.y_format(value), x=42, y=self.y(value) + 4, text_anchor="end")
            )
        for value in _ticks(*self.x_range, self.least_x_step):
            axes.append(tag("text", _number(value), x=self.x(value), y=237, text_anchor="middle"))
        return tag("svg", *axes, *marks, viewBox="0 0 490 262", role="img", aria_label=description)
