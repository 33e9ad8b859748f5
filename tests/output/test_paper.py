import csv
import shutil
import subprocess

import numpy as np
import openpyxl
import pytest
from scipy.stats import binomtest, chi2_contingency, contingency

import basketry as bk

MARKUP_LABELS = [
    r"\input{nowhere} \end{tabular}",
    "50% & $5 #1 a_b ~^",
    "[first] *star* <b>|</b>",
    '*-- ``quoted" ,, ^^5c',
    "crème brûlée Żubrówka ð «",
    "寿司 🍣 Ελλάδα",
    "two\n\nlines\x1b",
    "=1+1",
]


def generate_baskets(count, antecedent_count, consequent_count, basket_count):
    """Return baskets in which the rule a -> c has the given counts."""
    return (
        [["a", "c"]] * count
        + [["a"]] * (antecedent_count - count)
        + [["c"]] * (consequent_count - count)
        + [["z"]] * (basket_count - antecedent_count - consequent_count + count)
    )


@pytest.mark.parametrize("engine", ["pdflatex", "lualatex"])
@pytest.mark.parametrize("size", [1, 2])
def test_latex_table_with_markup_labels_compiles(engine, size, tmp_path):
    if not (shutil.which(engine) and shutil.which("pdftotext")):
        pytest.skip(f"{engine} is not installed")
    itemsets = bk.frequent_itemsets([[*MARKUP_LABELS, "tea"]], min_count=1, max_size=size)
    itemsets.write(tmp_path / "table.tex", intervals=True)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx}"
        r"\begin{document}\input{table}\end{document}"
    )
    process = subprocess.run(
        [engine, "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert process.returncode == 0, process.stdout[-1000:]
    assert b"Overfull" not in process.stdout
    text = subprocess.check_output(["pdftotext", tmp_path / "paper.pdf", "-"], text=True)
    assert r"\input{nowhere}" in text
    assert "[U+5BFF]" in text


def test_markdown_table_has_one_line_per_row_and_escapes_labels(tmp_path):
    bk.frequent_itemsets([MARKUP_LABELS], min_count=1, max_size=1).write(tmp_path / "table.md")
    lines = (tmp_path / "table.md").read_text("utf-8").splitlines()
    assert lines[0] == "| items | count | support |"
    assert lines.index("") == len(MARKUP_LABELS) + 2
    assert r"| \[first\] \*star\* \<b>\|\</b> | 1 | 100% |" in lines


def test_intervals_and_chi_square_agree_with_scipy(tmp_path):
    rules = bk.association_rules(
        generate_baskets(30, 50, 70, 400), min_count=2, antecedent="a", measures="all"
    )
    rules.write(tmp_path / "rules.csv", intervals=True)
    [row] = csv.DictReader((tmp_path / "rules.csv").read_text().splitlines())
    expected = {
        "support": binomtest(30, 400).proportion_ci(method="wilson"),
        "confidence": binomtest(30, 50).proportion_ci(method="wilson"),
        "odds_ratio": contingency.odds_ratio(
            [[30, 20], [40, 310]], kind="sample"
        ).confidence_interval(),
        "relative_risk": contingency.relative_risk(30, 50, 40, 350).confidence_interval(),
    }
    for name, bounds in expected.items():
        assert (float(row[f"{name}_low"]), float(row[f"{name}_high"])) == pytest.approx(
            bounds, 1e-4
        )
    statistic = chi2_contingency([[30, 20], [40, 310]], correction=False).statistic
    assert float(row["chi_square"]) == pytest.approx(statistic)


def test_lift_interval_agrees_with_parametric_bootstrap(tmp_path):
    bk.association_rules(generate_baskets(300, 500, 700, 4000), min_count=2, antecedent="a").write(
        tmp_path / "rules.csv", intervals=True
    )
    [row] = csv.DictReader((tmp_path / "rules.csv").read_text().splitlines())
    samples = np.random.default_rng(0).multinomial(4000, [0.075, 0.05, 0.1, 0.775], 20_000)
    both, only_a, only_c, _ = samples.T
    bounds = np.quantile(4000 * both / ((both + only_a) * (both + only_c)), [0.025, 0.975])
    assert [float(row["lift_low"]), float(row["lift_high"])] == pytest.approx(bounds, 0.01)


def test_zero_p_value_and_infinity_are_written_as_text(tmp_path):
    rules = bk.association_rules(
        generate_baskets(900, 900, 900, 2000), min_count=2, measures=["fisher_p", "odds_ratio"]
    )
    rules.write(tmp_path / "t.csv", plain=True)
    for name in ("t.md", "t.tex", "t.xlsx"):
        rules.write(tmp_path / name)
    assert "<1e-300,no limit" in (tmp_path / "t.csv").read_text("utf-8")
    assert r"\<1e-300 | no limit" in (tmp_path / "t.md").read_text()
    assert r"\textless{}$1\times10^{-300}$ & no limit" in (tmp_path / "t.tex").read_text()
    assert list(openpyxl.load_workbook(tmp_path / "t.xlsx")["Rules"].values)[1][-2:] == (
        "<1e-300",
        "no limit",
    )


def test_plain_csv_joins_items_has_a_bom_and_escapes_formulas(tmp_path):
    itemsets = bk.frequent_itemsets([["=1+1", "crème"]], min_count=1, min_size=2)
    itemsets.write(tmp_path / "t.csv", plain=True)
    assert (tmp_path / "t.csv").read_text(
        "utf-8"
    ) == '\ufeffitems,size,count,support\n"\'=1+1, crème",2,1,1.0\n'
    with pytest.raises(bk.OptionError) as error:
        itemsets.write(tmp_path / "t.json", plain=True)
    assert error.value.options == ["plain"]
