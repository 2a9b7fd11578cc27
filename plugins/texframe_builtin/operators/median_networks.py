"""Writes the median filters of small windows as fixed sequences of minima and maxima. ``setup.py`` runs it.

A filter walks down a strip of columns, one in each lane. At each step it sorts the window's width of pixels in two new
rows, and returns two medians. Their windows share all rows but one. With 5×5 windows, and rows 4 and 5 new:

    row 0      sorted two steps ago        only in the upper window
    rows 1, 2  merged one step ago    ┐    in both
    rows 3, 4  merged now             ┘
    row 5      sorted now                  only in the lower window

So each row is sorted once, and each pair is merged once. Of the 20 shared pixels only the middle six can be a median,
and whatever does not lead to those is left out. The idea is that of Adams, "Fast median filters using separable
sorting networks" (2021).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

SIZES = (3, 5, 7, 9)


@dataclass(eq=False)
class Value:
    """A pixel that is loaded, the minimum or maximum of two values, or a value of some steps ago."""

    expression: str = ""
    inputs: tuple["Value", ...] = ()
    lag: int = 0


Run = list[Value]  # in rising order


class Network:
    """One step of one filter."""

    def __init__(self, size: int) -> None:
        self.size, self.values = size, list[Value]()
        upper, lower = (
            self.sort([self.new(f"Vector<T>::load({row} + {x})") for x in range(size)]) for row in ("upper", "lower")
        )
        pair = self.merge(upper, self.earlier(lower, 1))
        shared = self.merge_pairs(pair, size // 2)
        middle = shared[size**2 // 2 - size : size**2 // 2 + 1]
        self.medians = [self.median(middle, row) for row in (self.earlier(upper, size // 2), lower)]

    def new(self, expression: str, *inputs: Value, lag: int = 0) -> Value:
        self.values.append(Value(expression, inputs, lag))
        return self.values[-1]

    def least(self, a: Value, b: Value) -> Value:
        return self.new("minimum({}, {})", a, b)

    def most(self, a: Value, b: Value) -> Value:
        return self.new("maximum({}, {})", a, b)

    def earlier(self, run: Run, steps: int) -> Run:
        return [self.new("", value, lag=steps) for value in run]

    def sort(self, values: list[Value]) -> Run:
        half = len(values) // 2
        return self.merge(self.sort(values[:half]), self.sort(values[half:])) if half else values

    def merge(self, a: Run, b: Run) -> Run:
        """Batcher's way: merge the even places and the odd ones, after which only neighbours can be out of order."""
        if not a or not b:
            return a or b
        if len(a) == len(b) == 1:
            return [self.least(*a, *b), self.most(*a, *b)]
        (first, *evens), odds = self.merge(a[::2], b[::2]), self.merge(a[1::2], b[1::2])
        ordered = [value for odd, even in zip(odds, evens, strict=False) for value in self.merge([odd], [even])]
        return [first, *ordered, *odds[len(evens) :], *evens[len(odds) :]]

    def merge_pairs(self, pair: Run, count: int) -> Run:
        """The last so many pairs of rows. Two pairs that are merged now serve again, two steps later."""
        if count == 1:
            return pair
        if count % 2:
            return self.merge(self.merge_pairs(pair, count - 1), self.earlier(pair, count - 1))
        half = self.merge_pairs(pair, count // 2)
        return self.merge(half, self.earlier(half, count // 2))

    def median(self, middle: Run, row: Run) -> Value:
        """Of n + 1 and n values: take n + 1 from the fronts of the two in every way, and keep the least last one."""
        *rest, last = middle
        return reduce(self.least, [self.most(a, b) for a, b in zip(rest[::-1], row, strict=True)], last)

    def needed(self) -> list[Value]:
        used = set(self.medians)
        for value in reversed(self.values):
            if value in used:
                used.update(value.inputs)
        return [value for value in self.values if value in used]

    def lines(self) -> Iterator[str]:
        """C++. A value that later steps need goes round as many places in `history` as its longest lag, plus one."""
        values = self.needed()
        names = {value: f"v{number}" for number, value in enumerate(values)}
        periods: dict[Value, int] = {}
        for value in values:
            if value.lag:
                periods[value.inputs[0]] = max(periods.get(value.inputs[0], 0), value.lag + 1)
        starts, places = {}, 0
        for value, period in periods.items():
            starts[value], places = places, places + period

        def place(value: Value, lag: int) -> str:
            return f"history[{starts[value]} + (step + {periods[value] - lag}) % {periods[value]}]"

        yield f"template <class T> VECTOR_INLINE void median_step_{self.size}("
        yield "    const T* upper, const T* lower, size_t step, Vector<T>* history, Vector<T>* medians) {"
        yield f"    static_assert({places} <= MEDIAN_HISTORY);"
        for value in values:
            if value.lag:  # read where it is used, so that it waits in no register
                names[value] = place(value.inputs[0], value.lag)
                continue
            yield f"    const Vector<T> {names[value]} = {value.expression.format(*map(names.get, value.inputs))};"
            if value in periods:
                yield f"    {place(value, 0)} = {names[value]};"
        yield f"    medians[0] = {names[self.medians[0]]}, medians[1] = {names[self.medians[1]]};"
        yield "}"


def header() -> str:
    """The text of ``median_networks.h``."""
    start = ['#include "texframe/runtime/vectors.h"', "enum { MEDIAN_HISTORY = 208 };"]
    return "\n".join([*start, *(line for size in SIZES for line in Network(size).lines()), ""])
