"""The pictures of the cameras' views, which are kept in a folder beside a bag."""

from pathlib import Path

from quake_graph.messages import NS_PER_S

PERIOD_S = 5.0
_JPEG, _MOST_BYTES = b"\xff\xd8\xff", 20 * 2**20


def views_folder(bag: Path) -> Path:
    return bag.with_name(f"{bag.name}-views")


def views_between(bag: Path, first_ns: int, last_ns: int) -> dict[int, Path]:
    """By their stamps, which are their names. A short motion's only one is from just before it."""
    first_ns -= round(PERIOD_S * NS_PER_S)
    files = views_folder(bag).glob("*.jpg") if bag.name else ()
    named = {int(file.stem): file for file in files if file.stem.isdecimal()}
    return {stamp_ns: file for stamp_ns, file in named.items() if first_ns <= stamp_ns <= last_ns}


def read_view(path: Path) -> bytes | None:
    """None unless it is a whole JPEG that a page can hold."""
    try:
        content = path.read_bytes() if path.is_file() and path.stat().st_size < _MOST_BYTES else b""
    except OSError:
        return None
    return content if content.startswith(_JPEG) and content.endswith(b"\xff\xd9") else None
