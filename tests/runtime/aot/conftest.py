import pytest


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    """The user's kernel cache directory, for this process and its children."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"
