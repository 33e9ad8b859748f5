"""Line wrapping by display width, in which a CJK character occupies two cells."""

import re

from rich.cells import cell_len, chop_cells

WORD = r" *[^ ]+ *"
IDENTIFIER_PART = r"[_ ]*[^_ ]+[_ ]*|[_ ]+"
"""Token patterns. A line may break after any token."""


def measure_longest_token(text: str, token_pattern: str = WORD) -> int:
    """Return the smallest width at which `wrap_text` splits no token of `text`."""
    tokens = re.findall(token_pattern, text.replace("\n", " "))
    return max((cell_len(token.rstrip(" ")) for token in tokens), default=0)


def wrap_text(text: str, width: int, token_pattern: str = WORD) -> list[str]:
    """Split `text` into lines of at most `width` cells. Only spaces at a line's end are dropped.

    Lines break between matches of the regular expression `token_pattern`, and inside one only if it
    is wider than `width`.
    """
    lines = []
    for paragraph in text.split("\n"):
        lines.append("")
        for token in re.findall(token_pattern, paragraph):
            visible = token.rstrip(" ")
            if cell_len(lines[-1] + visible) <= width:
                lines[-1] += token
                continue
            if not lines[-1]:
                lines.pop()
            lines += chop_cells(visible, width) or [visible]
            lines[-1] += token.removeprefix(visible)
    return [line.rstrip(" ") for line in lines]
