"""Reads the profiles that gprof_mpi writes: start with `gprof_mpi.open(path)`. In a profiled job,
`gprof_mpi.region(name)` marks a region."""

# Every rank of a job may import this, so the reader, NumPy and h5py wait until they are used.
from __future__ import annotations

import os

from gprof_mpi._region import region

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from gprof_mpi.model.hdf5_reader import ProfileError
    from gprof_mpi.profile import Profile
    from gprof_mpi.scaling_study import ScalingStudy
else:

    def __getattr__(name: str) -> type:
        if name != "ProfileError":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from gprof_mpi.model.hdf5_reader import ProfileError

        return ProfileError


__all__ = ["ProfileError", "open", "region", "scaling"]


def open(path: str | os.PathLike[str], step: str | None = None) -> Profile:
    """Opens a profile. Raises ProfileError if the file is missing, damaged or something else.

    `step` names the region that is one time step."""
    from gprof_mpi.analysis.scope import Scope
    from gprof_mpi.model.run import Run
    from gprof_mpi.profile import Profile

    return Profile(Scope.of(Run.open(path), step))


def scaling(
    paths: Iterable[str | os.PathLike[str]],
    *,
    weak: bool | None = None,
    min_efficiency: float | None = None,
    whole_run: bool = False,
    sizes: Sequence[int] | None = None,
    step: str | None = None,
    same_program: bool = False,
) -> ScalingStudy:
    """Compares runs of one program at several sizes, with the options of `gprof-mpi scaling`.
    `min_efficiency` is a fraction. Raises ProfileError for runs that cannot be compared."""
    from gprof_mpi.analysis.scaling.reading import Choices, open_study
    from gprof_mpi.analysis.scaling.study import MIN_EFFICIENCY
    from gprof_mpi.scaling_study import ScalingStudy

    study = open_study(paths, Choices(weak, sizes, step, whole_run, same_program))
    return ScalingStudy(study, MIN_EFFICIENCY if min_efficiency is None else min_efficiency)
