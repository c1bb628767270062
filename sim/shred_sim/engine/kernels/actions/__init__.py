"""Actions and the script. These kernels are compiled and launched only for scenarios that have either."""
