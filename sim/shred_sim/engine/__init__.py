"""The simulator. `prepare` turns scenes into tables with NumPy; `kernels` moves them with Taichi."""
