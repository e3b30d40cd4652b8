import pytest

from microgpt_tui.engine.data.loading import load_dataset
from microgpt_tui.engine.errors import InputError


@pytest.fixture
def saved(tmp_path):
    """Writes bytes to a file, and gives its path."""

    def save(raw, name="names.txt"):
        (tmp_path / name).write_bytes(raw)
        return tmp_path / name

    return save


@pytest.fixture
def refusal():
    """Gives the message that loading fails with, which must be one printable line."""

    def message(source, encoding=None):
        with pytest.raises(InputError) as caught:
            load_dataset(source, encoding)
        assert str(caught.value).isprintable()
        return str(caught.value)

    return message
