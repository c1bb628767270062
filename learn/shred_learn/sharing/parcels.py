"""Work, items and outcomes as bytes."""

import io
import pickle
import traceback
from functools import lru_cache
from typing import Any

import cloudpickle

from shred_sim.batch import Failure, Lasting
from shred_sim.errors import InputError

_LASTING_KEPT = 16


class Packer:
    """A policy travels by value, as it was when first seen: its file may be replaced during the run."""

    def __init__(self) -> None:
        self._lasting: dict[Lasting, bytes] = {}

    def pack(self, value: object) -> bytes:
        buffer = io.BytesIO()
        _Pickler(buffer, self._lasting).dump(value)
        return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, lasting: dict[Lasting, bytes]) -> None:
        super().__init__(file)
        self._lasting = lasting

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, Lasting):
            return super().reducer_override(value)
        if value not in self._lasting:
            self._lasting[value] = cloudpickle.dumps(value)
        return _unpacked_once, (self._lasting[value],)


@lru_cache(maxsize=_LASTING_KEPT)
def _unpacked_once(packed: bytes) -> Any:
    return pickle.loads(packed)


def pack_outcome(outcome: object) -> bytes:
    """An error takes its traceback along as a note."""
    if not isinstance(outcome, Failure):
        return bytes(cloudpickle.dumps(outcome))
    error = outcome.error
    error.add_note("In a helper process:\n" + "".join(traceback.format_exception(error)).rstrip())
    try:
        packed = bytes(cloudpickle.dumps(outcome))
        if str(pickle.loads(packed).error) == str(error):
            return packed
    except Exception:  # many errors cannot be made again from their message
        pass
    return pickle.dumps(Failure(_stand_in(error)))


def _stand_in(error: Exception) -> Exception:
    plain = InputError(str(error)) if isinstance(error, InputError) else RuntimeError(repr(error))
    vars(plain).update({name: value for name, value in vars(error).items() if isinstance(value, bool)})
    plain.add_note(error.__notes__[-1])
    return plain
