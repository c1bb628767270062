"""Turn a scene and a scenario into the tables that the kernels read. NumPy only, so any process can do it."""
