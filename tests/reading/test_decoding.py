import pytest

import basketry as bk
from basketry.errors import ErrorCode


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encoding_option_decodes_the_file(encoding, write_file):
    path = write_file("Order ID,Product,Qty\n1,thé,1\n1,jam,2\n".encode(encoding))
    baskets = bk.read_baskets(
        path, encoding=encoding, basket="order id", item="product", quantity="qty"
    )
    assert baskets.items == ["jam", "thé"]


@pytest.mark.parametrize(
    ("encoding", "word", "line_number", "byte"),
    [
        ("gbk", "牛奶", 3, "0xC4"),
        ("cp1252", "crème", 3, "0xE8"),
        ("cp1251", "сыр", 3, "0xF1"),
        ("utf-16", "tea", 1, "0xFF"),
        ("utf-16-le", "tea", 1, "0x00"),
    ],
)
def test_decode_error_names_file_line_byte_and_option(
    encoding, word, line_number, byte, write_file
):
    path = write_file(f"order,item\n1,jam\n1,{word}\n2,{word}\n".encode(encoding))
    expected = rf"data\.csv.*utf-8.*line {line_number} .*{byte}"
    with pytest.raises(bk.InputError, match=expected) as error:
        bk.read_baskets(path)
    assert (error.value.code, error.value.options) == (ErrorCode.INVALID_ENCODING, ["encoding"])
    assert word in bk.read_baskets(path, encoding=encoding).items


def test_decode_error_locates_the_byte_in_a_specified_encoding(write_file):
    with pytest.raises(bk.InputError, match=r"cp1252.*line 2 .*0x81") as error:
        bk.read_baskets(write_file(b"tea,jam\nte\x81a\n"), encoding="cp1252")
    assert error.value.code == ErrorCode.INVALID_ENCODING


@pytest.mark.parametrize("byte", [0x00, 0xE9])
@pytest.mark.parametrize("line_count", [1, 50_000])
def test_invalid_byte_is_located_in_any_block(line_count, byte, write_file, execution_mode):
    content = b"tea,jam\n" * line_count + b"tea,j%cam\n" % byte
    with pytest.raises(bk.InputError, match=f"line {line_count + 1:,} .*0x{byte:02X}") as error:
        bk.read_baskets(write_file(content), layout="lists")
    assert error.value.code == ErrorCode.INVALID_ENCODING
