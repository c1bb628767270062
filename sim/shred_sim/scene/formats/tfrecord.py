"""TFRecord framing: length, its checksum, payload, its checksum."""

import struct
from pathlib import Path

import google_crc32c

from shred_sim.errors import InputError

MAX_RECORD_MB = 256
_HEADER = struct.Struct("<QI")
_FOOTER = struct.Struct("<I")


def checksum(data: bytes) -> int:
    crc = int(google_crc32c.value(data))
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF


def is_tfrecord(head: bytes) -> bool:
    return len(head) >= _HEADER.size and _HEADER.unpack_from(head)[1] == checksum(head[:8])


def offsets(path: Path) -> list[int]:
    """Where each record starts. Reads the headers alone."""
    found: list[int] = []
    size, position = path.stat().st_size, 0
    with path.open("rb", buffering=0) as file:
        while position < size:
            file.seek(position)
            header = file.read(_HEADER.size)
            if len(header) == _HEADER.size and not is_tfrecord(header):
                raise InputError(f"record {len(found)} is damaged: its header fails the checksum")
            length = int.from_bytes(header[:8], "little")
            end = position + _HEADER.size + length + _FOOTER.size
            if end > size:
                raise InputError(f"the file is truncated in record {len(found)}")
            if length > MAX_RECORD_MB * 2**20:
                raise InputError(f"record {len(found)} is larger than the {MAX_RECORD_MB} MB limit")
            found.append(position)
            position = end
    return found


def read_record(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        payload = file.read(_HEADER.unpack(file.read(_HEADER.size))[0])
        if _FOOTER.unpack(file.read(_FOOTER.size))[0] != checksum(payload):
            raise InputError("the record is damaged: its content fails the checksum")
    return payload


def frame(payload: bytes) -> bytes:
    length = struct.pack("<Q", len(payload))
    return length + _FOOTER.pack(checksum(length)) + payload + _FOOTER.pack(checksum(payload))
