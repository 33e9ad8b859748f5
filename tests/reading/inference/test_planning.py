import pandas as pd
import pytest

import basketry as bk

LINES = "Order ID,Product,Qty\n1,tea,1\n1,jam,2\n2,tea,1\n2,gin,-1\n3,jam,1\n"
BOUGHT = [["jam", "tea"], ["tea"], ["jam"]]
FLAGS = "id,gin,jam,tea\n" + "".join(f"{n},{n % 2},{n // 2 % 2},1\n" for n in range(1, 21))


@pytest.mark.parametrize(
    "text",
    [
        "jam,tea\ntea\njam\n",
        "jam;tea\n\ntea;\njam;\n",
        "Item 1,Item 2\njam,tea\ntea,\njam,\n",
        "0,1\njam,tea\ntea,\njam,\n",
        "T100,jam,tea\nT200,tea\nT300,jam\n",
        "1,jam,tea\n2,tea\n3,jam\n",
        "Item(s),Item 1,Item 2\n2,jam,tea\n1,tea,\n1,jam,\n",
        'TID,Items\n1,"jam, tea"\n2,tea\n3,jam\n',
        "id,items\n1,jam;tea\n2,tea\n3,jam\n",
        "id,items\n1,\"['jam', 'tea']\"\n2,['tea']\n3,['jam']\n",
        "Transaction,Item\n1,jam\n1,tea\n2,tea\n3,jam\n",
        "id,jam,tea\n1,1,1\n2,0,1\n3,1,0\n",
        ",jam,tea\n0,True,True\n1,False,True\n2,True,False\n",
        "jam,tea\nx,x\n,x\nx,\n",
        "{jam, tea}\n{tea}\n{jam}\n",
        "TID Items\nT1 {jam, tea}\nT2 {tea}\nT3 {jam}\n",
        "1. jam, tea\n2. tea\n3. jam\n",
        "T1: jam tea\nT2: tea\nT3: jam\n",
        "T1 jam,tea\nT2 tea\nT3 jam\n",
        "Shopping lists\n\njam,tea\ntea\njam\n",
    ],
)
def test_unambiguous_layout_is_inferred_without_its_non_item_columns(
    text, write_file, execution_mode
):
    assert list(bk.read_baskets(write_file(text))) == BOUGHT


@pytest.mark.parametrize(
    "text",
    [
        "colour,size\nred,big\nblue,big\nred,small\n",
        "smoker,drinker,sporty\nyes,no,\n,yes,no\nyes,yes,no\nno,,no\n",
        "Bon,Artikel,Aktion\nB1,Milch,ja\nB1,Brot,\nB2,Milch,\n",
        "TID,Items\nT1,I1 I2 I3\nT2,I2 I4\nT3,I1\n",
        "1\t10 20 30\n2\t10 40\n3\t20 40\n",
        "red,big\nblue,big\nred,small\n",
        "the flu is back again\nget your shot today\n",
    ],
)
def test_ambiguous_layout_raises(text, write_file):
    with pytest.raises(bk.InputError, match=r"(?s)more than one way.*Its columns.*basket="):
        bk.read_baskets(write_file(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (LINES, BOUGHT),
        ("1,tea\n1,jam\n2,tea\n3,gin\n3,jam\n", [["jam", "tea"], ["tea"], ["gin", "jam"]]),
        ("1,5\n1,7\n2,5\n2,1\n3,2\n3,7\n", [["5", "7"], ["1", "5"], ["2", "7"]]),
        ("A1,tea,1\nA1,jam,2\nA2,tea,1\nA3,gin,\n", [["jam", "tea"], ["tea"], ["gin"]]),
    ],
)
def test_order_lines_need_no_options(text, expected, write_file):
    assert list(bk.read_baskets(write_file(text))) == expected


def test_key_that_repeats_after_the_sample_raises(write_file):
    text = "invoice,gin,tea\n" + "".join(f"{i % 400},1,0\n" for i in range(500))
    with pytest.raises(bk.InputError, match="on several rows"):
        bk.read_baskets(write_file(text))


def test_onehot_ignores_a_comment_column_and_reports_an_invalid_flag(write_file):
    clean = list(bk.read_baskets(write_file(FLAGS)))
    remarked = FLAGS.replace("\n", ",checked\n").replace("checked", "Remarks", 1)
    assert list(bk.read_baskets(write_file(remarked))) == clean
    stray = write_file(FLAGS.replace("\n4,0", "\n4,n/a"))
    with pytest.raises(bk.InputError, match='missing="n/a"'):
        bk.read_baskets(stray)
    assert list(bk.read_baskets(stray, missing="n/a")) == clean


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
@pytest.mark.parametrize("find", [bk.frequent_itemsets, bk.association_rules])
def test_result_table_is_rejected(find, suffix, tmp_path):
    found = find([["a", "b"], ["a"], ["b", "c"]], min_count=1)
    found.write(tmp_path / f"found.{suffix}")
    mlxtend = pd.DataFrame({"support": [0.5], "itemsets": [frozenset("ab")]})
    for source in (tmp_path / f"found.{suffix}", found.to_polars(), found.to_pandas(), mlxtend):
        with pytest.raises(bk.InputError, match="not baskets"):
            bk.association_rules(source)


@pytest.mark.parametrize("name", ["padded_null.csv", "padded_zero.csv"])
def test_padding_is_no_item(name, faults):
    baskets = bk.read_baskets(faults / name)
    assert (len(baskets), baskets.items) == (4, ["bun", "jam", "tea"])


def test_an_item_that_always_sorts_last_is_not_padding(write_file):
    assert (
        "zest"
        in bk.read_baskets(
            write_file("a,b,zest\nb,c,zest\na,c,d\nb,d,zest\n"), layout="lists"
        ).items
    )


def test_non_item_columns_beside_counts_raise(faults):
    path = faults / "counts_with_numbers.csv"
    with pytest.raises(bk.InputError, match='columns="tea:bun"'):
        bk.read_baskets(path, layout="onehot")
    for columns in ("tea:bun", "4:6"):
        assert bk.read_baskets(path, layout="onehot", columns=columns).items == [
            "bun",
            "jam",
            "tea",
        ]


def test_present_value_is_inferred_or_given(faults, write_file):
    expected = list(bk.read_baskets(faults / "ya_tidak.csv", layout="onehot"))
    assert expected[:2] == [["Gula", "Teh"], ["Gula", "Kopi"]]
    path = write_file(
        (faults / "ya_tidak.csv").read_text().replace("Ya", "Ndiyo").replace("Tidak", "Hapana")
    )
    with pytest.raises(bk.InputError, match='present="Ndiyo"'):
        bk.read_baskets(path, layout="onehot")
    assert list(bk.read_baskets(path, present="ndiyo")) == expected


def test_names_apply_to_a_file_without_a_header(write_file, command):
    path = write_file("1,tea,1\n1,jam,-1\n2,tea,2\n")
    options = {"basket": "order", "item": "product", "quantity": "n"}
    assert list(bk.read_baskets(path, names=["order", "product", "n"], **options)) == [
        ["tea"],
        ["tea"],
    ]
    assert (
        'basket "order", item "product"'
        in command("itemsets", path, "--names", "order,product,qty")[2]
    )
    with pytest.raises(bk.InputError, match="has 2 names, but"):
        bk.read_baskets(path, names=["a", "b"])
