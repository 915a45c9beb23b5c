"""A prediction's interval holds the next run as often as it says."""

import numpy as np
import pytest
from gprof_mpi.analysis.scaling.prediction import Unsupported, extrapolate

SIZES, NEXT, TRIALS = np.array([16, 32, 64, 128, 256.0]), 512, 60
CURVES = {
    "amdahl": lambda p: 1000 / p + 2,
    "tree": lambda p: 1000 / p + 1 + 0.3 * np.log2(p),
    "gather": lambda p: 1000 / p + 0.01 * p,
    "weak": lambda p: 10 + 0.1 * np.sqrt(p),
    "of no model": lambda p: 1000 / p + 20 / p**0.6 + 0.2 * np.log2(p) + 0.002 * p**1.2,
}


@pytest.mark.parametrize(("repeats", "noise"), [(1, 0.01), (3, 0.03)])
def test_coverage(repeats, noise):
    random, sizes = np.random.default_rng(1), np.repeat(SIZES, repeats)
    for name, curve in CURVES.items():
        hits = []
        for _ in range(TRIALS):
            *times, truth = curve(np.append(sizes, NEXT)) * random.normal(1, noise, len(sizes) + 1)
            try:
                found = extrapolate(sizes, np.array(times), NEXT)
                hits.append(found.low_ns <= truth <= found.high_ns)
            except Unsupported:
                continue
        assert len(hits) > TRIALS / 2, name
        assert np.mean(hits) >= 0.95, name


@pytest.mark.parametrize(
    ("sizes", "times", "why"),
    [
        ([1, 1, 2, 2, 4, 4], [8, 8, 4, 4, 2, 2], "4 sizes or more"),
        ([1, 2, 4, 8, 16], [16, 8, 9, 2, 3], "no simple curve"),
        (np.repeat([1, 2, 4, 8], 2), [7, 9, 3.5, 4.5, 1.7, 2.3, 0.8, 1.2], "too wide"),
    ],
)
def test_data_that_support_none(sizes, times, why):
    with pytest.raises(Unsupported, match=why):
        extrapolate(np.array(sizes, float), np.array(times, float), 2 * sizes[-1])
