"""Numbers and names as people read them. An unknown number is NaN, and is shown as "?"."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence

from gprof_mpi._util.abbreviate import abbreviated

MAX_TEXT_LENGTH = 20_000
UNKNOWN = "?"
TIME_UNITS = ("ns", "us", "ms", "s")
SIZE_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")
LAMBDA_PREAMBLE = re.compile(r"__nv_h?dl_wrapper_t<.{0,4000}?\)(?: const)?, ")
"""Kokkos names an unlabelled kernel by its type. Under nvcc, the type of every lambda starts with
this pattern, and the enclosing function's name comes next."""


def _scaled(value: float, step: int, units: Sequence[str]) -> str:
    if math.isnan(value):
        return UNKNOWN
    unit = 0
    while abs(value) >= step - 0.5 and unit + 1 < len(units):
        value, unit = value / step, unit + 1
    decimals = 0 if not unit or abs(value) >= 99.95 else 1 if abs(value) >= 9.995 else 2
    return f"{value:.{decimals}f} {units[unit]}"


def time(ns: float) -> str:
    return _scaled(ns, 1000, TIME_UNITS)


def size(amount: float) -> str:
    return _scaled(amount, 1024, SIZE_UNITS)


def size_bound(amount: float, is_upper_bound: bool) -> str:
    return "at most " * is_upper_bound + size(amount)


def rate(amount: float, unit: str) -> str:
    """In powers of 1,000, as data sheets give peaks."""
    return _scaled(amount, 1000, [prefix + unit for prefix in ("", "k", "M", "G", "T", "P")])


def real(number: float) -> str:
    return count(number) if math.isnan(number) or 1000 <= number < 1e18 else f"{number:.4g}"


def moment(ns: float) -> str:
    return time(ns) if ns else "the start"


def energy(joules: float) -> str:
    return _scaled(joules * 1000, 1000, ("mJ", "J", "kJ", "MJ", "GJ", "TJ"))


def power(milliwatts: float) -> str:
    return _scaled(milliwatts, 1000, ("mW", "W", "kW"))


def megahertz(clock: float) -> str:
    return UNKNOWN if math.isnan(clock) else f"{clock:,.0f} MHz"


def temperature(celsius: float) -> str:
    return UNKNOWN if math.isnan(celsius) else f"{celsius:.0f} C"


def steps(first: float, last: float) -> str:
    return f"steps {first:,.0f} to {last:,.0f}" if last > first else f"step {first:,.0f}"


def count(number: float) -> str:
    if math.isnan(number):
        return UNKNOWN
    if number >= 1e7:
        return _scaled(number, 1000, ("", "k", "M", "G", "T", "P"))
    return f"{number:,.0f}" if number >= 100 or number == int(number) else f"{number:.3g}"


def whole(number: float) -> str:
    return f"{number:.0f}"


def share(part: float) -> str:
    if math.isnan(part):
        return UNKNOWN
    return "<1%" if 0 < part < 0.005 else ">99%" if 0.995 <= part < 1 else f"{part:.0%}"


def margin(margin_ns: float, time_ns: float) -> str:
    """Half of an estimate's confidence interval, as a share of the estimate and rounded up."""
    if not (margin_ns >= 0 and time_ns > 0):
        return f"+-{UNKNOWN}"
    percent = 100 * margin_ns / time_ns
    return (
        f"+-{max(math.ceil(10 * percent), 1) / 10:.1f}%"
        if percent < 9.9
        else f"+-{math.ceil(percent):,}%"
    )


def estimate(time_ns: float, margin_ns: float | None) -> str:
    """A time that is measured if it has no margin."""
    if margin_ns is None or math.isnan(time_ns):
        return time(time_ns)
    return f"~{time(time_ns)} {margin(margin_ns, time_ns)}"


def time_and_share(ns: float, whole_ns: float, margin_ns: float | None = None) -> str:
    """Without the share where that is unknown, or where threads add up to more than the whole."""
    return estimate(ns, margin_ns) + (f" ({share(ns / whole_ns)})" if 0 < ns <= whole_ns else "")


def factor(times: float) -> str:
    return UNKNOWN if math.isnan(times) else f"{times:.2f}" if times < 99.995 else f"{times:.0f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ranks(members: Iterable[int], most_spans: int = 4) -> str:
    """ "rank 3", or "ranks 0-2, 7"."""
    ordered = sorted({int(rank) for rank in members})
    spans: list[list[int]] = []
    for rank in ordered:
        if spans and spans[-1][1] == rank - 1:
            spans[-1][1] = rank
        else:
            spans.append([rank, rank])
    text = ", ".join(f"{a}" if a == b else f"{a}-{b}" for a, b in spans[:most_spans])
    more = sum(b - a + 1 for a, b in spans[most_spans:])
    return f"rank{'s' * (len(ordered) > 1)} {text}" + (f" and {more:,} more" if more else "")


def glued(text: str, glue: str) -> str:
    """Replaces the space between each number and its unit by `glue`, so that no line breaks
    there."""
    names = (*TIME_UNITS, *SIZE_UNITS, "MHz", "[kMGTP]?(?:B|FLOP)/s")
    return re.sub(rf"(?<=\d) (?=({'|'.join(names)})\b)", glue, text)


def printable(text: str) -> str:
    """Escapes control characters, which could move the cursor or reverse the direction of the
    text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _lambda_name(rest: str) -> str:
    """After the preamble come the function, and the lambda's number in it: "relax, 2>"."""
    for match in re.finditer(r", (\d+)>", rest):
        function = rest[: match.start()]
        if function.count("<") == function.count(">"):
            name = f"lambda {match[1]} in {function.removeprefix('&')}"
            return name + _after_brackets(rest[match.end() :])
    return "..." + rest


def _after_brackets(text: str) -> str:
    """What follows the > that closes a bracket which is open at the start."""
    depth = 1
    for match in re.finditer("[<>]", text):
        if not (depth := depth + (1 if match[0] == "<" else -1)):
            return text[match.end() :]
    return ""


def shortened(text: str, most: int) -> str:
    while match := LAMBDA_PREAMBLE.search(text):
        text = text[: match.start()] + _lambda_name(text[match.end() :])
    return text if len(text) <= most else text[: most - 3] + "..."


def quoted(label: str) -> str:
    """Quotes and shortens a name for use inside a sentence."""
    return f'"{abbreviated(shortened(label, MAX_TEXT_LENGTH), 80)}"'
