"""One reader for each file format.

Each module has `NAME`, `detects(file)` and `read(file)`, which returns the file's `Trace`s.
`_known.py` lists them. `grid.py`, `_titles.py` and `_clocks.py` serve tables.
"""
