"""How long the frame loop rests. Dear PyGui notices input only by drawing a frame, so an idle window still draws."""

import time

_LIVELY_FRAME_S = 1 / 60
_WAITING_FRAME_S = 1 / 20  # quick to show the worker's reply, and leaves it the processor
_LONGEST_FRAME_S = 0.5
_LIVELY_FOR_S = 0.2  # after the last input
_LINGER_S = 1.0  # at the waiting pace, after the last input or reply; longer than a tooltip's delay
_IDLE_CORE_SHARE = 0.07


class Pace:
    def __init__(self) -> None:
        self._stirred_at = self._waited_at = self._began_at = time.monotonic()
        self._cpu_s = time.process_time()

    def stir(self) -> None:
        self._stirred_at = time.monotonic()

    def rest(self, moving: bool, waiting: bool) -> None:
        """Until the next frame is due. The dearer a frame, as under software GL, the fewer an idle window draws."""
        now, cpu_s = time.monotonic(), time.process_time()
        self._waited_at = now if waiting else self._waited_at
        if moving or now - self._stirred_at < _LIVELY_FOR_S:
            frame_s = _LIVELY_FRAME_S
        elif now - max(self._waited_at, self._stirred_at) < _LINGER_S:
            frame_s = _WAITING_FRAME_S
        else:
            frame_s = min(max((cpu_s - self._cpu_s) / _IDLE_CORE_SHARE, _WAITING_FRAME_S), _LONGEST_FRAME_S)
        time.sleep(max(0.0, self._began_at + frame_s - now))
        self._began_at, self._cpu_s = time.monotonic(), cpu_s
