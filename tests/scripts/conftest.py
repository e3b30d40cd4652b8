import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory, for a script and its input.txt."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
