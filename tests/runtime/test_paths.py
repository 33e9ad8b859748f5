import errno
import os

import pytest

import basketry as bk


def test_a_leading_tilde_that_names_no_home_directory_is_kept(write_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file("the lock file of an open workbook", "~$book.xlsx")
    with pytest.raises(bk.InputError, match=r"~\$book\.xlsx") as caught:
        bk.read_baskets("~$book.xlsx")
    assert os.strerror(errno.ENOENT) not in str(
        caught.value
    )  # it was opened, and is not a workbook
    bk.frequent_itemsets([["a"]]).write("~$sets.parquet")
    assert bk.load("~$sets.parquet").settings["n_baskets"] == 1
