"""Generates a part of the plug-in for one MPI: the wrappers of a binding, or weak references."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from pathlib import Path
from typing import Iterator

from prototypes import Function, parse
from wrappers import EntryPoint, c_wrapper, fortran_wrapper, table

PREAMBLE = """\
/* Generated from mpi.h by mpi/generate. */
#include "mpi/accounting/byte_rules.h"
#include "mpi/accounting/live_comms.h"
#include "mpi/accounting/message_matching.h"
#include "mpi/accounting/pending_requests.h"
#include "mpi/accounting/poll.h"
#include "mpi/accounting/waits.h"
#include "mpi/job/cartesian_grid.h"
#include "mpi/job/finalize.h"
#include "mpi/job/init.h"
#include "mpi/job/spawn.h"
#include "src/record/timeline.h"

#include <stdarg.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
"""
WEAK_PREAMBLE = """\
/* Generated from mpi.h by mpi/generate. Every source of the plug-in starts with it. */
#include "mpi/attach/plugin_imports.h"

#define GPM_WEAKEN(name) __asm__(".weak " #name);
GPM_MPI_PLUGIN_IMPORTS(GPM_WEAKEN)
GPM_WEAKEN(gpm_this_thread)"""


def exports(libraries: list[str]) -> set[str]:
    if not libraries:
        return set()
    command = ["nm", "--dynamic", "--defined-only", "--portability", *libraries]
    listing = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    rows = [line.split() for line in listing.splitlines()]
    return {row[0].partition("@")[0] for row in rows if len(row) > 1}


def entry_points(function: Function, symbols: set[str]) -> Iterator[EntryPoint]:
    stem = function.plain_name.lower()
    is_large = function.name != function.plain_name
    for name in [] if is_large else [stem, f"{stem}_cptr"]:
        if f"{name}_" in symbols:
            spellings = [f"{name}_", name, f"{name}__", name.upper()]
            yield EntryPoint([each for each in spellings if each in symbols], "GPM_FORTRAN")
    for suffix, binding in (("_f08", "GPM_F08"), ("_f08ts", "GPM_F08_DESCRIPTORS")):
        name = stem + suffix + ("_large_" if is_large else "_")
        if name in symbols:
            yield EntryPoint([name], binding)


def print_wrappers(binding: str, functions: list[Function], symbols: set[str]) -> None:
    numbers = {name: i for i, name in enumerate(sorted({each.plain_name for each in functions}))}
    spellings = []
    print(PREAMBLE)
    for function in functions:
        number = numbers[function.plain_name]
        if binding == "fortran":
            for entry in entry_points(function, symbols):
                print(fortran_wrapper(function, number, entry))
                spellings.append(entry.names)
        elif f"P{function.name}" in symbols:
            print(c_wrapper(function, number))
            spellings.append([function.name])
    print(table(f"gpm_{binding}_wrappers", spellings))


def print_weak_references(header: str, symbols: set[str]) -> None:
    """Lets the plug-in load with none of MPI's symbols, or the library's, in its scope."""
    print(WEAK_PREAMBLE)
    for name in sorted(symbols.intersection(re.findall(r"\w+", header))):
        print(f"GPM_WEAKEN({name})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["c", "fortran", "weak"])
    parser.add_argument("header", type=Path, help="mpi.h, preprocessed")
    parser.add_argument("libraries", nargs="*", help="MPI's shared libraries for that part")
    arguments = parser.parse_args()

    header = arguments.header.read_text(errors="replace")
    functions, symbols = parse(header), exports(arguments.libraries)
    if not functions:
        sys.exit(f"{arguments.header} declares no PMPI function")
    if arguments.part == "weak":
        print_weak_references(header, symbols)
    else:
        print_wrappers(arguments.part, functions, symbols)


if __name__ == "__main__":
    main()
