"""Markup in which text is always escaped, and the frame that charts are drawn in."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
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


def ticks(low: float, high: float, count: int = 5, least_step: float = 0.0) -> list[float]:
    rough = (high - low) / count
    power = 10.0 ** math.floor(math.log10(rough))
    step = max(least_step, next(power * n for n in (1, 2, 5, 10) if power * n >= rough))
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [step * n for n in range(first, last + 1)]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 6) + 0:g}"


def picture(description: str, width: int, height: int, *marks: Markup) -> Markup:
    return tag("svg", *marks, viewBox=f"0 0 {width} {height}", role="img", aria_label=description)


@dataclass
class Frame:
    """A chart's axes, which turn values into positions."""

    x_range: tuple[float, float]
    y_range: tuple[float, float]
    y_format: Callable[[float], str] = number
    width: int = 410
    top: int = 10
    height: int = 210

    def x(self, value: float) -> float:
        low, high = self.x_range
        return 48 + self.width * float(value - low) / (high - low)

    def y(self, value: float) -> float:
        low, high = self.y_range
        return self.top + self.height * float(high - value) / (high - low)

    def line(self, xs: Sequence[float], ys: Sequence[float], stroke: str) -> Markup:
        points = [f"{self.x(x):.1f},{self.y(y):.1f}" for x, y in zip(xs, ys, strict=True) if y == y]
        return tag("polyline", points=" ".join(points[:1] + points), stroke=stroke, class_="series")

    def bar(
        self, xs: tuple[float, float], ys: tuple[float, float], title: str, **style: object
    ) -> Markup:
        left, top = self.x(xs[0]), self.y(ys[1])
        size = {"width": self.x(xs[1]) - left, "height": self.y(ys[0]) - top}
        return tag("rect", tag("title", title), x=left, y=top, **size, **style)

    def grid(self) -> Iterator[Markup]:
        for value in ticks(*self.y_range, max(2, self.height // 40)):
            y = self.y(value)
            yield tag("line", x1=48, x2=48 + self.width, y1=y, y2=y)
            yield tag("text", self.y_format(value), x=42, y=y + 4, text_anchor="end")

    def below(self, value: float, text: str, row: int = 0) -> Markup:
        """A label under the x axis."""
        y = self.top + self.height + 17 * (1 + row)
        return tag("text", text, x=self.x(value), y=y, text_anchor="middle")
