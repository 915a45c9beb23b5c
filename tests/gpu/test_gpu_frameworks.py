"""PyTorch and JAX on a GPU. The assertions on time are ratios, since other tests share the GPU."""

import collections
import importlib.util
import re
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
INFERRED = "step", "backward", "(other thread, inferred)"


@pytest.fixture
def python(run, gpu):
    def python(package, script, *words, **env):
        if not importlib.util.find_spec(package):
            pytest.skip(f"{package} is not installed")
        result = run(sys.executable, PROGRAMS / script, *words, env=env)
        print(result.stderr)
        return result

    return python


def by_function(profile):
    """The sampled launches' estimated time, by function and whether that was inferred."""
    sums = collections.Counter()
    for row in profile.launch_callers:
        name = profile.sites[row.caller].function if row.caller >= 0 else None
        sums[name, bool(row.inferred)] += row.time_ns
    print("by function", sums)
    return sums


@pytest.mark.gpu_alone
def test_autograd_works_under_backward_and_its_caller(python):
    result = python("torch", "torch_training.py", "ranges", 150, GPROF_MPI_BUDGET=0)
    kernels = result.profile.timings.where(kind="gpu_kernel")
    by_parent = collections.Counter()
    for row in kernels:
        by_parent[row.node[:-1]] += row.total_ns
    print("by parent", by_parent)
    functions = by_function(result.profile)
    # Each of the 4 products has two for its gradients, except that the batch needs none.
    assert by_parent[INFERRED] / by_parent["step", "forward"] == pytest.approx(7 / 4, rel=0.3)
    assert {row.node[:-1] for row in kernels if "erfinv" in row.name} == {()}
    assert functions["heavy", False] / functions["light", False] == pytest.approx(3, rel=0.4)
    assert functions["gradients", True] == pytest.approx(by_parent[INFERRED], rel=0.3)
    assert "GPU peaks are PyTorch's pool" in result.stderr


def test_functions_without_annotations_under_a_small_budget(python):
    env = {"GPROF_MPI_BUDGET": "0.01%", "GPROF_MPI_TEST_SHORT_WINDOW": 1}
    profile = python("torch", "torch_training.py", "plain", 300, **env).profile
    print("sampled from", profile.ranks[0].sampled_from_ns, "of", profile.ranks[0].wall_ns)
    functions = by_function(profile)
    assert not profile.timings.where(kind="inferred")
    assert functions["gradients", True] > functions["light", False] > 0
    assert functions["heavy", False] > 0
    assert not functions["load", True]


def test_sequence_numbers_of_operations_fold(python):
    ranges = python("torch", "torch_training.py", "emit", 40).profile.timings.where(kind="nvtx")
    print(len(ranges), "ranges", sorted({row.name for row in ranges})[:60])
    products = [row for row in ranges if row.name.startswith("aten::matmul")]
    assert sum(row.count for row in products) == 4 * 40
    assert not [row.name for row in products if re.search(r"= \d", row.name)]


def test_program_ids_of_jax_fold(python):
    result = python("jax", "jax_compiling.py", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    ranges = result.profile.timings.where(kind="nvtx")
    names = sorted({row.name for row in ranges})
    numbered = [name for name in names if re.search(r"program_id=\d", name)]
    print(len(ranges), "ranges;", len(numbered), "keep an id:", numbered[:10], names[::10][:40])
    assert [name for name in names if "jit_scale" in name and "program_id=*" in name]
    assert not [name for name in numbered if "jit_scale" in name and "XlaModule" in name]
    assert "GPU peaks are JAX's pool" in result.stderr
