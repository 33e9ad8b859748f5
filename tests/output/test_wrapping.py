import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from basketry.output.wrapping import IDENTIFIER_PART, WORD, wrap_text


@given(
    st.text("ab1_, \n寿🧺é", max_size=60),
    st.integers(2, 20),
    st.sampled_from([WORD, IDENTIFIER_PART]),
)
def test_lines_fit_the_width_and_keep_every_character(text, width, token_pattern):
    lines = wrap_text(text, width, token_pattern)
    assert max(map(cell_len, lines)) <= width
    assert "".join("".join(lines).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "token_pattern", "expected"),
    [
        ("tea, green tea", WORD, ["tea,", "green", "tea"]),
        ("寿司と天ぷら", WORD, ["寿司と", "天ぷら"]),
        ("a  b", WORD, ["a  b"]),
        ("first_count", IDENTIFIER_PART, ["first_", "count"]),
    ],
)
def test_lines_break_between_tokens_where_possible(text, token_pattern, expected):
    assert wrap_text(text, 7, token_pattern) == expected
