"""Sets of CPUs, as Linux lists them."""

import re
from functools import lru_cache


@lru_cache(maxsize=4096)
def parse_cpus(text: str) -> frozenset[int]:
    """For a list such as 0-3,8."""
    spans = re.findall(r"(\d{1,5})(?:-(\d{1,5}))?", text)
    return frozenset(cpu for a, b in spans for cpu in range(int(a), int(b or a) + 1))
