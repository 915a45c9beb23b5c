"""Profiles of the planted faults, kept in recorded/ with nothing of the machine that made them."""

import io
import lzma
import re
from pathlib import Path

import h5py

FOLDER = Path(__file__).parent / "recorded"
FOLDERS = re.compile(rb"(?<![\w.>])/(?:[\w.+@-]+/)+(?!__init__)")
ATTRIBUTES = ("index_of",)
"""Those of a column that readers need. The rest describe it."""


def _path(fault, is_fixed):
    return FOLDER / f"{fault.name}{'.fixed' * is_fixed}.hdf.xz"


def _anonymous_strings(profile):
    strings = [FOLDERS.sub(b"/", text) for text in profile["strings"][:]]
    for number, host in enumerate(sorted(set(profile["ranks/host"][:]) - {-1})):
        strings[host] = b"host%d" % number
    for key, value in zip(profile["metadata/key"][:], profile["metadata/value"][:], strict=True):
        if strings[key] == b"directory":
            strings[value] = b"/"
    return strings


def save(fault, is_fixed, path):
    """Leaves out the grid for ParaView, and the columns of tables with no rows."""
    content = io.BytesIO()
    with h5py.File(path) as profile, h5py.File(content, "w") as copy:
        copy.attrs.update(profile.attrs)
        strings = _anonymous_strings(profile)
        copy.create_dataset("strings", data=strings, dtype=profile["strings"].dtype)
        for name, table in profile.items():
            if name in ("strings", "VTKHDF", "digest"):
                continue
            copy.create_group(name)
            for key, column in table.items() if any(map(len, table.values())) else ():
                made = copy.create_dataset(f"{name}/{key}", data=column[:], dtype=column.dtype)
                made.attrs.update({k: v for k, v in column.attrs.items() if k in ATTRIBUTES})
    _path(fault, is_fixed).write_bytes(lzma.compress(content.getvalue()))


def unpack(fault, is_fixed, folder):
    """Returns the profile's path."""
    packed = _path(fault, is_fixed)
    (path := folder / packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
    return path
