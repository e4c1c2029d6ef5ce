"""One reader for each file format.

Each module has `NAME`, `detects(file)` and `read(file)`, which returns the file's `Trace`s.
"""
