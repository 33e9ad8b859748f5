import inspect

import basketry as bk
from basketry.cli.options import InputOptions
from basketry.reading.options import ReadOptions


def test_reading_options_match_across_function_dataclass_and_flags():
    signature = inspect.signature(bk.read_baskets).parameters
    defaults = {name: parameter.default for name, parameter in signature.items()}
    assert [defaults.pop(name) for name in ("threads", "progress")] == [None, None]
    del defaults["source"]
    assert list(defaults.items()) == list(vars(ReadOptions()).items())
    assert list(vars(InputOptions())) == list(defaults)
    assert ReadOptions(**InputOptions().to_kwargs()).get_given_names() == set()
