import pytest

import basketry as bk

PEOPLE = "colour,age,pay\nred,20,1.5\nblue,30,2.5\nred,40,1.5\nblue,20,2.5\n"
FLAGS = "id,gin,jam,tea\n" + "".join(f"{n},{n % 2},{n // 2 % 2},1\n" for n in range(1, 21))
TABLE = "| order | item |\n| ---: | :--- |\n| 1 | tea, green |\n| 1 | jam |\n| 2 | jam |\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [(PEOPLE, {"layout": "table"}), (FLAGS, {}), ("jam,tea\ntea\n", {}), ("1 2\n2 3\n3\n", {})],
)
def test_code_fence_is_ignored(text, options, write_file, execution_mode):
    fenced = bk.read_baskets(write_file(f"```csv\n{text}```\n", "fenced.csv"), **options)
    assert list(fenced) == list(bk.read_baskets(write_file(text), **options))


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace("\n", "\r\n"),
        "".join(f"{line.strip('| ')}\n" for line in TABLE.splitlines()),
        f"```markdown\n{TABLE}```\n",
        f"Sales by order\n\n```\n{TABLE}```\n",
    ],
)
def test_pipe_table_is_read(text, write_file, execution_mode):
    baskets = bk.read_baskets(write_file(text, "a.md"))
    assert list(baskets) == [["jam", "tea, green"], ["jam"]]


def test_skip_rows_counts_the_lines_above_the_table(write_file):
    baskets = bk.read_baskets(write_file(f"Sales\n{TABLE}", "a.md"), skip_rows=1)
    assert list(baskets) == [["jam", "tea, green"], ["jam"]]
    assert baskets.summary.dropped == {"title rows": 1, "blank rows": 1}
