"""The frame loop's rests, on a made-up clock."""

import pytest

from shred_studio.window import pace


class Clock:
    now_s = cpu_s = 0.0

    def monotonic(self):
        return self.now_s

    def process_time(self):
        return self.cpu_s

    def sleep(self, seconds):
        self.now_s += seconds


@pytest.mark.parametrize("frame_s", [0.001, 0.014, 0.04])
def test_an_untouched_window_takes_under_a_tenth_of_a_core_and_wakes_at_input(monkeypatch, frame_s):
    monkeypatch.setattr(pace, "time", clock := Clock())
    loop = pace.Pace()

    def frame(moving=False, waiting=False):
        began_s = clock.now_s
        clock.now_s, clock.cpu_s = clock.now_s + frame_s, clock.cpu_s + frame_s
        loop.rest(moving, waiting)
        return clock.now_s - began_s

    idle_s = [frame() for _ in range(60)][-1]
    assert frame_s / idle_s < 0.1 and idle_s < 0.51
    assert frame(moving=True) == pytest.approx(max(frame_s, 1 / 60)) and frame(waiting=True) == pytest.approx(0.05)
    loop.stir()
    assert frame() == pytest.approx(max(frame_s, 1 / 60))
