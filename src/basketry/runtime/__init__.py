"""Execution support: threads, progress, paths, array types, and kernel dispatch and compilation."""
