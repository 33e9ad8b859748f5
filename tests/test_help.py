"""`help()` is enough to use the library: each public name has its arguments, result and an example."""

import doctest
import inspect
import pydoc
import re
import shutil
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

import basketry as bk
from basketry import mlxtend, sklearn


def iter_public_members(module):
    """Yield (name, value) for each export of `module`, and for the public methods of its classes."""
    for name in module.__all__:
        yield name, (value := getattr(module, name))
        if inspect.isclass(value) and not issubclass(value, Exception):
            members = (
                (member_name, getattr(value, member_name, None))
                for member_name in dir(value)
                if not member_name.startswith("_")
            )
            yield from (
                (f"{name}.{member_name}", member)
                for member_name, member in members
                if inspect.isroutine(member) and member.__module__.startswith("basketry")
            )


PUBLIC = dict(iter_public_members(bk)) | {
    f"{module.__name__}.{name}": value
    for module in (mlxtend, sklearn)
    for name, value in iter_public_members(module)
}


def check_docstring(value, **names):
    """Assert that the docstring has every required section, and that its example passes with `names`."""
    text = inspect.getdoc(value)
    if inspect.isroutine(value):
        signature = inspect.signature(value)
        documented = re.findall(
            r"^    \**(\w+): ", text.partition("Args:")[2].partition("\n\n")[0], re.M
        )
        assert documented == [name for name in signature.parameters if name != "self"]
        assert ("Returns:" in text) == (signature.return_annotation is not None)
        assert "Raises:" in text or not documented or value.__name__ == "inverse_transform"
    scope = {**vars(inspect.getmodule(value)), "bk": bk, "pd": pd, "Path": Path, **names}
    example = doctest.DocTestParser().get_doctest(text, scope, value.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("name", ["basketry", *PUBLIC])
def test_docstring_is_complete_and_its_example_runs(name, examples, tmp_path, monkeypatch):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    check_docstring(PUBLIC.get(name, bk))


def test_every_public_attribute_is_documented(orders):
    rules, model = bk.association_rules(orders), bk.Recommender.fit(orders)
    results = [
        orders,
        orders.summary,
        rules,
        bk.frequent_itemsets(orders),
        bk.compare_groups(orders),
    ]
    for result in (*results, model, model.evaluate(orders), bk.profile(orders), bk.explain([[1]])):
        page = pydoc.render_doc(type(result), renderer=pydoc.plaintext)
        for name in (name for name in dir(result) if not name.startswith("_")):
            getattr(result, name)
            member = getattr(type(result), name, None)
            assert f"    {name}: " in page or (
                (callable(member) or inspect.isdatadescriptor(member)) and member.__doc__
            ), name
    assert {"lists", "context", "table", "document"}.isdisjoint([*dir(orders), *dir(rules)])


def test_version_is_the_same_in_module_metadata_and_command(command):
    assert bk.__version__ == version("basketry") == command("--version")[1].strip()
