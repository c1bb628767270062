"""TFRecord framing: length, its checksum, payload, its checksum."""

import struct
from functools import lru_cache
from pathlib import Path

import google_crc32c

from shred_sim.errors import InputError

MAX_RECORD_MB = 256
_INDEXES_KEPT = 4
_HEADER = struct.Struct("<QI")
_FOOTER = struct.Struct("<I")


def checksum(data: bytes) -> int:
    crc = int(google_crc32c.value(data))
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF


def is_tfrecord(head: bytes) -> bool:
    return len(head) >= _HEADER.size and _HEADER.unpack_from(head)[1] == checksum(head[:8])


def index(path: Path) -> tuple[list[int], str]:
    """Where each whole record starts, and what is wrong after the last, if anything. Reads the headers alone."""
    stat = path.stat()
    return _index(path.absolute(), stat.st_size, (stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns))


@lru_cache(maxsize=_INDEXES_KEPT)
def _index(path: Path, size: int, stamp: object) -> tuple[list[int], str]:
    """Kept, or reading all of a shard's scenes would take the square of their number."""
    offsets: list[int] = []
    position = 0
    with path.open("rb", buffering=0) as file:
        while position < size:
            file.seek(position)
            header = file.read(_HEADER.size)
            if len(header) == _HEADER.size and not is_tfrecord(header):
                return offsets, f"record {len(offsets)} is damaged: its header fails the checksum"
            end = position + _HEADER.size + int.from_bytes(header[:8], "little") + _FOOTER.size
            if end > size:
                return offsets, f"the file is truncated in record {len(offsets)}"
            offsets.append(position)
            position = end
    return offsets, ""


def read_record(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        length = _HEADER.unpack(file.read(_HEADER.size))[0]
        if length > MAX_RECORD_MB * 2**20:
            raise InputError(f"the record is larger than the {MAX_RECORD_MB} MB limit")
        payload = file.read(length)
        if _FOOTER.unpack(file.read(_FOOTER.size))[0] != checksum(payload):
            raise InputError("the record is damaged: its content fails the checksum")
    return payload


def frame(payload: bytes) -> bytes:
    length = struct.pack("<Q", len(payload))
    return length + _FOOTER.pack(checksum(length)) + payload + _FOOTER.pack(checksum(payload))
