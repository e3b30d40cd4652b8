"""One column of a table, however the table was saved."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from microgpt_tui.engine.data.columns import read_column
from microgpt_tui.engine.data.loading import load_dataset
from microgpt_tui.engine.errors import InputError

TABLE = 'id,Tree,height\n1,ash,30\n2,"oak, red",25.5\n'


@pytest.mark.parametrize("column", ["tree", "2", 2])
@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        "My trees,,\n\n" + TABLE + ",,\n",
        "Details,,Sizes\n" + TABLE,
        "sep=;\nid;Tree;height\n1;ash;30\n2;oak, red;25,5\n",
        "id\tTree\n1\tash\n2\toak, red\n",
        ',Tree\n0,ash\n1,"oak,\nred"\n',
        'id, Tree\n1, ash\n2, "oak, red"\n3\n',
    ],
)
def test_a_column_by_name_or_number(saved, text, column):
    data = load_dataset(saved(text.encode(), "t.csv"), column=column)
    assert (data.name, data.docs) == ("t.csv (Tree)", ("ash", "oak, red"))


@pytest.mark.parametrize(
    ("name", "text", "column", "docs"),
    [
        ("t.csv", "1,ash\n2,elm\n", 2, ("ash", "elm")),
        (
            "t.csv",
            'ash\n"oak, red"\nelm\nfir, noble\n',
            None,
            ("ash", "oak, red", "elm", "fir, noble"),
        ),
        ("t.csv", "ash,\nelm,\n", None, ("ash", "elm")),
        ("t.csv", "tree\nash\n", "tree", ("ash",)),
        ("t.csv", "1,ash\n2,elm\n", 0, ("1,ash", "2,elm")),
        ("t.txt", "1,ash\n2,elm\n", None, ("1,ash", "2,elm")),
        ("t.txt", "1,ash\n2,elm\n", 2, ("ash", "elm")),
        ("t.csv", "name,2024\nash,1\n", "2024", ("1",)),
    ],
)
def test_headers_single_columns_and_whole_lines(saved, name, text, column, docs):
    assert load_dataset(saved(text.encode(), name), column=column).docs == docs


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        (TABLE, None, "several columns.*1 'id', 2 'Tree', 3 'height'.*--column"),
        (TABLE, "bush", "column 'bush'.*2 'Tree'"),
        (TABLE, 4, "column '4'"),
        (TABLE + "3,fir, noble,40\n", 2, "line 4: more cells"),
        (TABLE + '3,"fir,40\n4,yew,9\n', 2, "line 4.*quotes"),
        ("id,tree\n1,\n", 2, "column 2 of .* is empty"),
    ],
)
def test_the_message_names_the_cause(saved, text, column, message):
    with pytest.raises(InputError, match=message):
        load_dataset(saved(text.encode(), "t.CSV"), column=column)


@given(
    st.lists(st.text('ab,;\t" ', min_size=1).map(str.strip), min_size=1), st.sampled_from(",;\t")
)
def test_what_the_csv_module_writes_is_read_back(cells, delimiter):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerows([("id", "word"), *enumerate(cells)])
    assert read_column(text.getvalue(), "t.csv", "word") == (cells, "word")
