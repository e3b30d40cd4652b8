"""Files as people save them."""

import io
import unicodedata
from encodings.aliases import aliases

import pytest
from hypothesis import given
from hypothesis import strategies as st

from microgpt_tui.engine.data.documents import MAX_VOCABULARY, parse
from microgpt_tui.engine.data.loading import load_dataset
from microgpt_tui.engine.errors import InputError

DOCS = ("민준", "さくら", "Işıl", "សុខា", "Saint-Étienne du Rouvray", "Nidoran♂", "Farfetch’d")
MARKED = ["utf-8", "utf-16-le", "utf-16-be"]

characters = st.characters(codec="utf-8", exclude_characters="\0\ufeff")
awkward = st.sampled_from("ab \t\n\r\x0b\x0c\x1b\x1c\x85\xa0\u2028é\u0301한")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n", " \t\n\n\xa0\u3000", "\n\ufeff"])
def test_line_ends_blank_lines_and_stray_spaces(saved, end):
    assert load_dataset(saved(end.join(DOCS).encode())).docs == DOCS


@pytest.mark.parametrize("encoding", MARKED)
@pytest.mark.parametrize("option", [None, "cp1252"])
def test_a_byte_order_mark_decides(saved, encoding, option):
    text = "\ufeff" + unicodedata.normalize("NFD", "\r\n".join(DOCS))
    assert load_dataset(saved(text.encode(encoding)), option).docs == DOCS


@pytest.mark.parametrize("inside", [*"\t\x1b\x0b\x0c\x1e\x85\u2028\u2029", "👩\u200d🚀", "[/]"])
def test_only_newlines_end_a_document(saved, inside):
    assert load_dataset(saved(f"a{inside}b\n".encode())).docs == (f"a{inside}b",)


@pytest.mark.parametrize(
    ("label", "codec", "doc"),
    [
        ("latin-1", "cp1252", "L’Haÿ"),
        ("latin1", "latin-1", "Zoë"),
        ("CP1252", "cp1252", "Œuf"),
        ("windows-1254", "cp1254", "Işıl"),
        ("cp949", "cp949", "똠방"),
        ("euc-kr", "euc-kr", "민준"),
        ("shift_jis", "cp932", "髙橋"),
        ("Shift-JIS", "shift_jis", "さくら"),
        ("cp932", "cp932", "さくら"),
        ("gbk", "gbk", "秀英"),
        ("big5", "big5", "淑芬"),
        ("cp850", "cp850", "Zoë"),
        ("mac_roman", "mac-roman", "Zoë"),
        ("iso-2022-kr", "iso-2022-kr", "민준"),
        ("utf-8-sig", "utf-8-sig", "Zoë"),
        ("utf-16", "utf-16-le", "민준"),
        ("utf_16", "utf-16", "민준"),
        ("utf-16-be", "utf-16-be", "민준"),
    ],
)
def test_a_named_encoding(saved, label, codec, doc):
    assert load_dataset(saved(f"ash\n{doc}\n".encode(codec)), label).docs == ("ash", doc)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("codec", "doc"), [("cp1252", "Zoë"), ("cp949", "민준")])
def test_a_legacy_encoding_is_not_guessed(saved, refusal, end, codec, doc):
    message = refusal(saved(end.join(["ash", "", doc, "elm"]).encode(codec)))
    assert "names.txt, line 3:" in message
    assert "ambiguous" in message
    assert "--encoding" in message


def test_damage_is_located_in_any_encoding(saved, refusal):
    assert "line 2:" in refusal(saved("\ufeff上\n".encode("utf-16-le") + b"a"))
    assert "line 2: byte 0x81" in refusal(saved(b"ash\n\x81"), "shift_jis")


@pytest.mark.parametrize("label", ["klingon", "", "hex", "rot13", "unicode_escape", "\x1b\0\udcff"])
def test_an_unknown_encoding(saved, refusal, label):
    assert refusal(saved(b"ash"), label).startswith("unknown --encoding")


@pytest.mark.parametrize(
    "raw",
    [
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
        b"PK\3\4\x14\0\0\0",
        "ash\n".encode("utf-16-le"),
        "민준\n".encode("utf-16-be"),
        "ash\n".encode("utf-32"),
    ],
)
def test_a_binary_file(saved, refusal, raw):
    assert "is a binary file" in refusal(saved(raw))


def test_utf_16_in_the_wrong_byte_order(saved, refusal):
    assert "use --encoding utf-16be" in refusal(saved("ash\n".encode("utf-16-be")), "utf-16")
    assert "use --encoding utf-16le" in refusal(saved("ash\n".encode("utf-16-le")), "utf-16be")


@pytest.mark.parametrize("raw", [b"", b" \r\n\t\n", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_an_empty_file(saved, refusal, raw):
    assert "is empty" in refusal(saved(raw))


def test_the_vocabulary_limit_is_exact(saved, refusal):
    chars = [chr(0x4E00 + offset) for offset in range(MAX_VOCABULARY + 1)]
    data = load_dataset(saved("\n".join(chars[1:]).encode()))
    assert len(data.vocabulary.chars) == MAX_VOCABULARY
    assert "20,001 distinct characters" in refusal(saved("\n".join(chars).encode()))


@given(st.text(characters | awkward))
def test_clean_text_is_read_as_python_reads_it(text):
    raw = unicodedata.normalize("NFC", f"{text}\nash").encode()
    lines = [line.strip() for line in io.TextIOWrapper(io.BytesIO(raw), "utf-8")]
    assert list(parse(raw, "file")) == [line for line in lines if line]


@given(
    st.lists(st.text(characters | awkward)),
    st.sampled_from(["\r", "\r\n", "\n\n", " \n\t"]),
    st.sampled_from(["NFC", "NFD"]),
    st.sampled_from(MARKED),
)
def test_how_a_file_is_saved_changes_nothing(lines, end, form, encoding):
    lines = [*lines, "ash"]
    messy = unicodedata.normalize(form, "\ufeff" + end.join(lines)).encode(encoding)
    assert parse(messy, "file") == parse("\n".join(lines).encode(), "file")


@given(
    st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf"]),
    st.binary(),
    st.none() | st.sampled_from(sorted(aliases)) | st.text(),
)
def test_any_bytes_give_documents_or_one_line(mark, raw, encoding):
    try:
        docs = parse(mark + raw, "file", encoding)
    except InputError as error:
        assert str(error).isprintable()
    else:
        assert parse("\n".join(docs).encode(), "file") == docs
