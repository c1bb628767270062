"""Taichi kernels, private to the engine.

Functions take `s`, a bundle of the kernel's tables, `w`, a world, and `i`, a row of the agent table. Every random
number is a hash of seed, slot and step, and no loop writes what another iteration of it reads, so results do not
depend on the number of threads.
These modules cannot use `from __future__ import annotations` and a kernel cannot say `-> None`.
"""
