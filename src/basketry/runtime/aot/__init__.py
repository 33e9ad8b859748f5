"""Ahead-of-time compilation: the kernel compiler, its cache, the loader and the ABI."""
