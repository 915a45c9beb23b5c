"""The call trees of a scaling study's runs as one Thicket."""

from __future__ import annotations

from typing import Any

from thicket import Thicket  # type: ignore[import-not-found,import-untyped,unused-ignore]

from gprof_mpi.analysis.scaling.study import Study
from gprof_mpi.export.hatchet import graph_frame
from gprof_mpi.model.run import Run


def ensemble(study: Study) -> Any:
    """Each run's metadata also has its `size`, `ranks`, `threads`, `gpus` and `run time`."""
    members = []
    for size in study.sizes:
        for measured in size.runs:
            run = Run.open(measured.path)
            try:
                frame = graph_frame(run)
            finally:
                run.file.close()
            frame.metadata = {key: ", ".join(values) for key, values in run.metadata.items()}
            frame.metadata |= {"size": size.amount, "run time": measured.whole_ns / 1e9}
            frame.metadata |= size.layout._asdict()
            members.append(Thicket.thicketize_graphframe(frame, str(measured.path)))
    return Thicket.concat_thickets(members, disable_tqdm=True)
