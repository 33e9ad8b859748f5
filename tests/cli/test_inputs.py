import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "basketry"]
TEXT = "a,b\nb\na,b\n"


def test_output_path_equal_to_input_is_rejected(command, write_file, monkeypatch):
    path = write_file("a,b\nb\n")
    monkeypatch.setenv("HOME", str(path.parent))
    assert command("itemsets", path, "-o", path)[0] == 2
    assert command("itemsets", path, f"--output=~/{path.name}")[0] == 2
    assert path.read_text() == "a,b\nb\n"


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")
def test_auxiliary_and_redirected_inputs_are_protected(command, write_file):
    path, words = write_file(TEXT), write_file("the\n", "s.txt")
    assert command("itemsets", path, "--text", "1", "--stop-words", words, "-o", words)[0] == 2
    with path.open() as source, path.open("a") as appended:
        assert subprocess.run([*COMMAND, "itemsets", "-", "-o", path], stdin=source).returncode == 2
        assert subprocess.run([*COMMAND, "itemsets", path], stdout=appended).returncode == 2
    assert (path.read_text(), words.read_text()) == (TEXT, "the\n")
