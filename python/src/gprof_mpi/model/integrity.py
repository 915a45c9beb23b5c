"""Looks for damage in a profile's bytes before the HDF5 library reads them. That library has no
checksum for strings, and can loop for ever on a damaged heap of them."""

from __future__ import annotations

import os
import re
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

TRAILER = re.compile(rb"gprof_mpi crc32 ([0-9a-f]{8})")
TRAILER_BYTES = 24
BLOCK_BYTES = 1 << 20

# The structures below are those of the HDF5 File Format Specification, with 8-byte addresses.
SIGNATURE = b"\x89HDF\r\n\x1a\n"
SUPERBLOCK = struct.Struct("<8s3s17xQ")  # signature; version and sizes; the end of the file
HEAP_SIGNATURE = b"GCOL\x01\0\0\0"
HEAP_HEADER = struct.Struct("<8xQ")  # the size of the collection
HEAP_OBJECT = struct.Struct("<H6xQ")  # index; size
STRING_ENTRY = np.dtype([("length", "<u4"), ("heap", "<u8"), ("index", "<u4")])


class DamageError(ValueError):
    """The message says what is wrong with the file."""


class TruncationError(Exception):
    """The file is shorter than it says."""


def _blocks(stream: BinaryIO, end: int) -> Iterator[bytes]:
    stream.seek(0)
    for start in range(0, end, BLOCK_BYTES):
        yield stream.read(min(BLOCK_BYTES, end - start))


def _trailer(stream: BinaryIO, at: int) -> int | None:
    stream.seek(at)
    found = TRAILER.fullmatch(stream.read(TRAILER_BYTES))
    return int(found[1], 16) if found else None


def _end_of_hdf5(stream: BinaryIO) -> int | None:
    """None unless the file starts with a superblock such as the writer makes."""
    stream.seek(0)
    signature, form, end = SUPERBLOCK.unpack(stream.read(SUPERBLOCK.size).ljust(SUPERBLOCK.size))
    return int(end) if (signature, form) == (SIGNATURE, b"\x02\x08\x08") else None


def _check_sum(stream: BinaryIO, end: int, expected: int) -> None:
    crc = 0
    for block in _blocks(stream, end):
        crc = zlib.crc32(block, crc)
    if crc != expected:
        raise DamageError("its checksum does not match")


def _heap_starts(stream: BinaryIO, size: int) -> list[int]:
    starts, tail = [], b""
    for number, block in enumerate(_blocks(stream, size)):
        offset = number * BLOCK_BYTES - len(tail)
        starts += [offset + found.start() for found in re.finditer(HEAP_SIGNATURE, tail + block)]
        tail = block[1 - len(HEAP_SIGNATURE) :]
    return starts


def _objects_fill_heap(heap: bytes) -> bool:
    at = HEAP_HEADER.size
    while at + HEAP_OBJECT.size <= len(heap):
        index, size = HEAP_OBJECT.unpack_from(heap, at)
        if not index:  # the free space, which comes last
            return bool(at + size == len(heap))
        at += HEAP_OBJECT.size + (size + 7) // 8 * 8
    return at <= len(heap)


def _check_heaps(stream: BinaryIO, size: int) -> None:
    end = 0
    for start in _heap_starts(stream, size):
        if start < end:  # a string that looks like a heap
            continue
        stream.seek(start)
        end = start + HEAP_HEADER.unpack(stream.read(HEAP_HEADER.size).ljust(HEAP_HEADER.size))[0]
        stream.seek(start)
        if end > size or not _objects_fill_heap(stream.read(end - start)):
            raise DamageError("a heap of its strings is broken")


def check_string_lengths(stream: BinaryIO, offset: int, count: int) -> None:
    """For a contiguous dataset of strings. HDF5 allocates the length that an entry claims, which
    may be gigabytes, before it looks at the string."""
    size = stream.seek(0, os.SEEK_END)
    stream.seek(offset)
    entries = np.frombuffer(stream.read(count * STRING_ENTRY.itemsize), STRING_ENTRY)
    if entries["length"].max(initial=0) > size:
        raise DamageError("a string is longer than the file")


def ends_with_checksum(stream: BinaryIO) -> bool:
    """Whether the file is as the writer left it: HDF5 drops the trailer when it changes one."""
    return _trailer(stream, max(stream.seek(0, os.SEEK_END) - TRAILER_BYTES, 0)) is not None


def check(stream: BinaryIO) -> None:
    """Checks the whole file against the checksum in its trailer. A file from the first release has
    none, nor has one that HDF5 has changed since; then it checks that the heaps can be walked. It
    leaves a file that is not HDF5 for the HDF5 library to refuse."""
    size, end = stream.seek(0, os.SEEK_END), _end_of_hdf5(stream)
    if (crc := _trailer(stream, max(size - TRAILER_BYTES, 0))) is not None:
        _check_sum(stream, size - TRAILER_BYTES, crc)
    elif end is None or end == size:
        _check_heaps(stream, size)
    elif end > size:
        raise TruncationError
    elif (crc := _trailer(stream, end)) is not None:  # a copy with padding
        _check_sum(stream, end, crc)
    else:
        raise DamageError("its last bytes are not its checksum")
