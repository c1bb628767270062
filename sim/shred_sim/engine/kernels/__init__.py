"""Taichi kernels, private to the engine.

Functions take `s`, the kernel's tables, and rows of them such as `world` and `agent` (see `access`).
Every random number is a hash of the seed, the agent's identity and a count of its own, and no loop writes what another
iteration of it reads. So results depend neither on the number of threads nor on who else is in the batch.
These modules cannot use `from __future__ import annotations`, and a kernel cannot say `-> None`.
"""
