from datetime import timedelta

import pytest

import basketry as bk


@pytest.mark.parametrize(
    "options",
    [
        {"max_gap": 0},
        {"max_gap": "soon"},
        {"max_gap": 1.5},
        {"max_gap": timedelta()},
        {"kind": "maximal"},
        {"containing": "milk"},
    ],
)
def test_invalid_option_is_named(options):
    with pytest.raises(bk.OptionError) as raised:
        bk.mine_sequences([["tea", "jam"]], min_count=1, **options)
    assert raised.value.options[0] in options


def test_default_threshold_limits_the_result():
    result = bk.mine_sequences([list(range(length)) for length in (20, 20, 10, 10)])
    assert (result.settings["min_count"], len(result)) == (3, 1023)


def test_support_is_a_fraction_of_the_sequences():
    result = bk.mine_sequences([["a", "a", "a"], ["a", "b"], [], ["b", "a"]], "75%")
    assert result.to_polars().rows() == [([["a"]], 1, 3, 0.75)]


@pytest.mark.parametrize("source", [[[]], [["a"]]])
def test_empty_result_has_a_note(source):
    result = bk.mine_sequences(source, min_count=2)
    assert (len(result), len(result.notes)) == (0, 2)


def test_command_reads_a_sequence_file_and_named_columns(command, write_file):
    options = "--min-count", 2, "--min-size", 2
    expected = (0, 'sequence,size,count,support\n"[[""a""],[""b""]]",2,2,1.0\n')
    assert (
        command("sequences", write_file("a b c\na b x c\n", "data.txt"), "--max-gap", 1, *options)[
            :2
        ]
        == expected
    )
    log = write_file("who,what,n\nx,b,2\nx,a,1\ny,a,1\ny,b,5\n")
    assert (
        command("sequences", log, "--customer", "who", "--item", "what", "--time", "n", *options)[
            :2
        ]
        == expected
    )
