"""The shape of the sampled stacks, which all ranks share: /functions and /frames.

Each array has a last entry that stands for none, so that the file's -1 can be used as an index."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Groups, Ints, Numbers, sum_by_key
from gprof_mpi.model.hdf5_reader import ProfileFile

NONE = -1
UNNAMED = re.compile(r"\+0x[0-9a-f]+$|(?<=\.so)[.\d]*$")
"""Ends the name of a function that has no symbol: its file, and its offset if that is known."""
INSTALLED = re.compile(r"/(?:site|dist)-packages/|/lib(?:64)?/python\d|^<(?!string>|stdin>)")
"""In the path of a Python file that is part of a library."""
COMPREHENSIONS = ("<genexpr>", "<listcomp>", "<setcomp>", "<dictcomp>")


def file_name(path: str) -> str:
    """Without its folder, unless it is a Python package's, which all have one name."""
    parts = PurePosixPath(path).parts
    return "/".join(parts[-2:] if path.endswith("/__init__.py") else parts[-1:])


class Functions:
    def __init__(self, file: ProfileFile) -> None:
        rows = file.read("functions", "name", "module", "kind", "first_line")
        self.name_text, self.module_text, self.first_line = (
            np.append(rows[column], NONE) for column in ("name", "module", "first_line")
        )
        self.name = [file.strings[text] for text in self.name_text.tolist()]
        self.module = [file.strings[text] for text in self.module_text.tolist()]
        self.kind = np.array([*file.names("functions", "kind", rows["kind"]), "none"])
        self.label = [
            f"{name} {file_name(module)}" if kind == "python" and name.startswith("<") else name
            for name, module, kind in zip(self.name, self.module, self.kind.tolist(), strict=True)
        ]
        """The name where no file is shown beside it. Python's <module> and <lambda> get theirs."""
        self.in_c_library: Flags = self.kind == "c_library"
        self.is_own: Flags = np.isin(self.kind, ("native", "python"))
        """Not a label, and not in the C library or a runtime library."""
        self.has_symbol: Flags = np.array([not UNNAMED.search(name) for name in self.name])

    def __len__(self) -> int:
        return len(self.name)

    @cached_property
    def is_comprehension(self) -> Flags:
        """Python runs these as functions, but to the user they are lines of their caller."""
        return np.array([name.endswith(COMPREHENSIONS) for name in self.name])

    @cached_property
    def in_python_library(self) -> Flags:
        """In Python and installed, and so not the user's own."""
        found: Flags = self.kind == "python"
        for function in np.flatnonzero(found).tolist():
            found[function] = bool(INSTALLED.search(self.module[function]))
        return found


def _levels(parent: Ints) -> list[Ints]:
    """The entries of a tree by their depth, the outermost first."""
    depth, above = (parent != NONE).astype(np.int64), parent
    while (above != NONE).any():  # each round doubles the distance that is covered
        depth, above = depth + depth[above], above[above]
    order = np.argsort(depth[:-1], kind="stable")
    return np.split(order, np.flatnonzero(np.diff(depth[order])) + 1) if len(order) else []


class CallTree:
    """A tree of calls, in which a parent comes before its children."""

    def __init__(self, parent: Ints, function: Ints) -> None:
        self.parent, self.function = np.append(parent, NONE), np.append(function, NONE)

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def levels(self) -> list[Ints]:
        return _levels(self.parent)

    def ancestry(self, entries: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Yields positions in `entries` with those entries, then with their parents, and so on."""
        at = np.arange(len(entries))
        while (has_more := entries != NONE).any():
            at, entries = at[has_more], entries[has_more]
            yield at, entries
            entries = self.parent[entries]

    def lineage(self, entry: int) -> list[int]:
        """The entry, and then its callers outwards."""
        found = []
        while entry != NONE:
            found.append(entry)
            entry = int(self.parent[entry])
        return found

    def sum_beneath(self, entries: Ints, values: Numbers) -> Floats:
        """For each entry of the tree, the sum of the values at it and in all that it calls."""
        sums = sum_by_key(entries, values, len(self))
        for level in reversed(self.levels):
            np.add.at(sums, self.parent[level], sums[level])
        sums[NONE] = 0
        return sums

    def nearest(self, is_wanted: Flags) -> Ints:
        """For each entry, the first of its lineage that is in a wanted function."""
        found = np.full(len(self), NONE)
        for level in self.levels:
            found[level] = np.where(
                is_wanted[self.function[level]], level, found[self.parent[level]]
            )
        return found

    @cached_property
    def is_recursive(self) -> Flags:
        """The entries whose function is also that of a caller, which already has their time."""
        found = np.zeros(len(self), bool)
        for at, above in self.ancestry(self.parent):
            found[at] |= self.function[at] == self.function[above]
        return found


class Stacks:
    """A *frame* is a line of a function under its callers' lines. A *path* is all the frames that
    differ only in their lines."""

    def __init__(self, file: ProfileFile) -> None:
        rows = file.read("frames", "parent", "function", "file", "line", "is_inlined")
        if (rows["parent"] >= np.arange(len(rows["parent"]))).any():
            raise file.damaged("a frame comes before its caller")
        if (rows["function"] < 0).any():
            raise file.damaged("a frame has no function")
        self.functions = Functions(file)
        self.frames = frames = CallTree(rows["parent"], rows["function"])
        self.file_text, self.line = np.append(rows["file"], NONE), np.append(rows["line"], NONE)
        self.is_inlined: Flags = np.append(rows["is_inlined"] > 0, False)

        self.path_of: Ints = np.full(len(frames), NONE)
        """For each frame, its path."""
        examples, paths = [np.zeros(0, np.int64)], 0
        for level in frames.levels:
            groups = Groups(self.path_of[frames.parent[level]], frames.function[level])
            self.path_of[level] = paths + groups.of
            examples.append(level[groups.first])
            paths += len(groups)
        example = np.concatenate(examples)
        self.paths = CallTree(self.path_of[frames.parent[example]], frames.function[example])

    @cached_property
    def owner_of(self) -> Ints:
        """For each frame, the one that its time is charged to: the innermost of the program's own,
        and not of a library such as libc or HDF5. If there is none, the frame itself."""
        found = self.frames.nearest(self.functions.is_own)
        return np.where(found == NONE, np.append(np.arange(len(found) - 1), NONE), found)

    @cached_property
    def named_owner_of(self) -> Ints:
        """As owner_of, but a library's exported function stands for its nameless helpers. main does
        not stand for all of a stripped program."""
        frames, functions = self.frames, self.functions
        named = frames.nearest(functions.is_own & functions.has_symbol)
        module = functions.module_text[frames.function]
        is_top = self.is_start_up[self.path_of[frames.parent[named]]]
        is_apt = (named != NONE) & ~is_top & (module[named] == module[self.owner_of])
        return np.where(is_apt, named, self.owner_of)

    @cached_property
    def is_python_function(self) -> Flags:
        """For each function. A comprehension is one only if it never runs under the function that
        it is written in, as with a generator that is passed on."""
        frames, functions = self.frames, self.functions
        found: Flags = functions.kind == "python"
        inner = np.flatnonzero(functions.is_comprehension[frames.function])
        if not len(inner):
            return found
        outer = frames.function[frames.nearest(found & ~functions.is_comprehension)[inner]]
        for own, caller in set(zip(frames.function[inner].tolist(), outer.tolist(), strict=True)):
            home, has_home, _ = functions.name[own].partition(".<locals>.")
            is_at_home = not has_home or functions.name[caller].partition(".<locals>.")[0] == home
            found[own] &= not (is_at_home and functions.module[own] == functions.module[caller])
        return found

    @cached_property
    def callee_of(self) -> Ints:
        """For each frame, the function that its owner called; NONE if it is its own owner."""
        frames, found = self.frames, np.full(len(self.frames), NONE)
        for level in frames.levels:
            inner = level[self.owner_of[level] != level]
            above = found[frames.parent[inner]]
            found[inner] = np.where(above == NONE, frames.function[inner], above)
        return found

    @cached_property
    def is_start_up(self) -> Flags:
        """The paths by which the C library starts a thread, with the program's entry point before
        them."""
        paths, found = self.paths, np.zeros(len(self.paths), bool)
        in_c_library = self.functions.in_c_library[paths.function]
        for depth, level in enumerate(paths.levels):
            found[level] = in_c_library[level] & (found[paths.parent[level]] | (depth < 2))
        callers = paths.parent[found]
        found[callers[self.functions.kind[paths.function[callers]] == "native"]] = True
        return found

    def names(self, path: int) -> list[str]:
        """A path's functions from the innermost outwards, without those of start-up."""
        lineage = self.paths.lineage(path)
        shown = [each for each in lineage if not self.is_start_up[each]] or lineage[:1]
        return [self.functions.label[function] for function in self.paths.function[shown]]
