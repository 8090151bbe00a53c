"""One table, saved in many ways, must read the same; and what is ambiguous must be refused."""

import csv
import gzip
import io
import warnings

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_tables import passengers

from widemargin import read_table
from widemargin.tables import delimited

TABLE = passengers(60).astype({"Booked": "datetime64[us]"})
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def saved(table=TABLE, **options):
    return table.to_csv(index=False, **{"lineterminator": "\n"} | options)


def with_fares(spell, **options):
    return saved(TABLE.assign(Fare=TABLE["Fare"].map(spell)), **options)


def workbook(**sheets):
    with xlsxwriter.Workbook(content := io.BytesIO(), {"default_date_format": "d/m/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at + 1, 1, [None if pd.isna(cell) else cell for cell in row])
    return content.getvalue()


ROWS = [list(TABLE.columns), *TABLE.astype(object).to_numpy().tolist()]
GERMAN = str.maketrans(",.", ".,")
LAYOUTS = {
    "clean": CLEAN,
    "tabs": saved(sep="\t"),
    "bars": saved(sep="|"),
    "decimal commas": saved(sep=";", decimal=",", date_format="%d.%m.%Y"),
    "quoted decimal commas": saved(decimal=","),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "single quotes": saved(quoting=csv.QUOTE_NONNUMERIC, quotechar="'"),
    "Windows": saved(lineterminator="\r\n").encode("cp1252"),
    "old Mac": saved(lineterminator="\r"),
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": saved(sep="\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Passengers, 1912\n\n" + CLEAN,
    "padded title": "Passengers,,,,,,,\nExported:,2024-03-01,,,,,,\n,,,,,,,\n" + CLEAN,
    "separator line": "sep=;\n" + saved(sep=";"),
    "group names": "Who,Who,Who,Who,Who,Trip,Trip,Trip\n" + CLEAN,
    "empty rows": CLEAN.replace("\n2", "\n\n,,,,,,,\n  \n2") + "\n,,,,,,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "spaces": saved(sep=";").replace(";", " ; "),
    "no last line end": CLEAN.rstrip(),
    **{f"blank as {word}": saved(na_rep=word) for word in ("NA", "n/a", "?", "#N/A", "NuLL", "-")},
    **{
        f"dates as {layout}": saved(date_format=layout)
        for layout in ("%d/%m/%Y", "%m/%d/%y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y")
    },
    "thousands": with_fares("{:,.2f}".format),
    "German thousands": with_fares(lambda fare: f"{fare:,.2f} \u20ac".translate(GERMAN), sep=";"),
    "accountants": with_fares(lambda fare: f"${fare:,}" if fare > 0 else f"(${-fare:,})"),
    "typeset": with_fares(lambda fare: f"{fare:,}".replace(",", "\u202f").replace("-", "\u2212")),
    "units": with_fares("{} kg".format),
    "workbook": workbook(Notes=[["See the next sheet"]], Data=[["Passengers"], [], *ROWS]),
    "Parquet": TABLE.to_parquet(),
    "gzipped Parquet": gzip.compress(TABLE.to_parquet()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.filterwarnings("error")
def test_layouts(read, layout):
    pd.testing.assert_frame_equal(read(LAYOUTS[layout]), TABLE, check_exact=True)


@pytest.mark.parametrize(
    ("content", "skipped"),
    [
        (CLEAN + "Total,,,,1900.5,12000,,\n", "line 62: skipped 'Total"),
        (CLEAN + "\nSource: the purser\n", "line 63: skipped 'Source"),
        (f"{HEADER}\n,,,,years,$,,\n{BODY}", r"line 2: skipped 'years \$'"),
    ],
)
def test_totals_notes_and_units_are_skipped_aloud(read, content, skipped):
    with pytest.warns(UserWarning, match=skipped):
        pd.testing.assert_frame_equal(read(content), TABLE)


def test_no_header_loses_no_row(read):
    table = read(BODY)
    pd.testing.assert_frame_equal(table, TABLE.set_axis(list("12345678"), axis=1))
    assert table.attrs["notes"] == ["no header"]
    assert read("1,.28,14\n1,.26,13\n2,.3,13\n").shape == (3, 3)
    assert read(",,7,\n1,2,4,9\n5,3,1,8\n2,2,0,1\n").shape == (4, 4)
    assert read(" 0.1  18  2\n 0.25  7  3\n 0.3  11  4\n").shape == (3, 3)
    assert read("x,o,win\no,o,lose\nx,x,win\no,x,lose\n").shape == (4, 3)


def test_a_first_message_of_a_rare_class_is_not_taken_for_a_header(read):
    rows = "".join(f"{'ab'[n % 2]}\t{'word ' * n}\n" for n in range(1, 30))
    with pytest.raises(ValueError, match="header or data"):
        read(f"c\t{'more ' * 20}\n{rows}")


def test_symbols_in_utf_8_are_not_taken_for_windows_text(read):
    assert read("rate;change\n5;\u22121.8\n")["change"].tolist() == [-1.8]


@pytest.mark.parametrize(
    ("word", "encoding"), [("\u0433\u043e\u0440\u043e\u0434", "cp1251"), ("\u57ce\u5e02", "gbk")]
)
def test_another_script_is_not_garbled(read, word, encoding):
    content = f"n,place\n1,{word}\n2,x\n".encode(encoding)
    with pytest.raises(ValueError, match="Name its encoding"):
        read(content)
    assert read(content, encoding=encoding)["place"][0] == word


def test_runs_of_western_signs_are_no_other_script(read):
    words = ["\u20ac\u20ac\u20ac\u20ac", "\u00ab\u00e9t\u00e9\u00bb", "informa\u00e7\u00e3o"]
    content = "".join(f"{n},{word}\n" for n, word in enumerate(words)).encode("cp1252")
    assert read(content)["2"].tolist() == words


def test_a_header_of_numbers(read):
    assert read("land,2019,2020,2021\nA,5,3,4\nB,1,9,2\nA,7,7,7\nA,1,1,1\nB,2,2,2\n").shape == (
        5,
        4,
    )
    assert list(read(",a,a\n0,1.5,2\n1,2.5,3\n").columns) == ["unnamed 1", "a", "a (2)"]


@pytest.mark.parametrize("block_size", [2**23, 64])
def test_stray_quotes_join_no_rows(read, monkeypatch, block_size):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", block_size)
    texts = ["see you, then", "fine", "well, no, not now"] * 133
    texts[250], texts[253], texts[300] = '"Wait for me', 'it is 5"', '"No end in sight'
    table = read(
        "".join(f"{'ham' if at % 3 else 'spam'}\t{text}\n" for at, text in enumerate(texts))
    )
    assert table["2"].tolist() == texts


CELLS = st.text('ab ,;"\n\t\u00e9', max_size=8).map(lambda text: f"w{text}w")


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6), st.sampled_from(",;"))
def test_well_quoted_text_survives_any_block_boundary(tmp_path_factory, rows, delimiter):
    table = pd.DataFrame(rows * 25, columns=["a", "b"]).assign(c=0.5)
    (path := tmp_path_factory.mktemp("text") / "table").write_bytes(
        saved(table, sep=delimiter).encode()
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_SIZE", 100)
        pd.testing.assert_frame_equal(read_table(path), table)


def test_what_comes_after_the_sample(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 20_000)
    start = "a;b;c\n" + "1;2;some plain text\n" * 4000
    table = read((start + '1,5;1.234;"Z\u00fcrich; a\nb"\n').encode("cp1252"))
    assert table.iloc[-1].tolist() == [1.5, 1234, "Z\u00fcrich; a\nb"]
    assert read(start + "".join(f"A{n};2;c\n" for n in range(900)))["a"].iloc[[0, -1]].tolist() == [
        "1",
        "A899",
    ]


@pytest.mark.parametrize("note", ["plain", '"a, b"', '"a,\nb"'])
def test_rows_that_hide_among_many_blanks_in_the_last_column(read, note):
    rows = "a,b,c\n" + f"1,{note},\n" * 300 + "2,x,3\n"
    assert read(f"{rows},,\nNA,NA,NA\n3,x,3\n")["a"].tolist()[-3:] == pytest.approx(
        [2, np.nan, 3], nan_ok=True
    )
    line = rows.count("\n") + 1
    with pytest.raises(ValueError, match=f"line {line}: the row has 2 fields"):
        read(f"{rows}4,{note}\n3,x,3\n")


def test_words_that_only_look_missing(read):
    table = read("region,sign,pool,n\nNA,-,None,None\nEU,+,Big,2\nNA,+,NA,3\n")
    assert table.iloc[0, :3].tolist() == ["NA", "-", "None"]
    assert table.isna().sum().tolist() == [0, 0, 1, 1]
    assert read("a,b\n1,2\nNA,NA\n-999,3\n", missing="-999").isna().sum().tolist() == [2, 1]


def test_a_date_that_stands_for_a_blank(read):
    table = read("a,b\n1900-01-01,1\n2024-05-06,2\n", missing=["1900-01-01"])
    assert table["a"].isna().tolist() == [True, False]


def test_codes_times_and_shares(read):
    table = read(
        "zip,at,share,when\n01234,9:30,5%,2024-01-01T01:00+01:00\n20456,1:15 PM,12.5%,2024-01-02\n"
    )
    assert table.iloc[:, :3].to_numpy().tolist() == [["01234", 9.5, 0.05], ["20456", 13.25, 0.125]]
    assert table["when"].tolist() == [pd.Timestamp("2024-01-01"), pd.Timestamp("2024-01-02")]


def test_labels_keep_their_spelling(read):
    content = "y,n,x\n+1,1,1.50\n-1,0,2\n"
    assert read(content, target="Y")["y"].tolist() == ["+1", "-1"]
    assert read(content, target=2)["n"].tolist() == [1, 0]
    assert read(content, category="x")["x"].tolist() == ["1.50", "2"]


def test_libsvm_text(read):
    table = read("+1 1:0.5 900000:2\n-1 2:3\n")
    assert list(table.columns) == ["label", "x1", "x2", "x900000"]
    assert np.array_equal(table.to_numpy(float), [[1, 0.5, 0, 2], [-1, 0, 3, 0]])


@pytest.mark.parametrize(
    ("content", "cause", "option", "first"),
    [
        (
            "a,b\n01/02/2024,1\n03/04/2024,2\n",
            "line 2: '01/02/2024'.*day_first=True",
            {"day_first": True},
            pd.Timestamp("2024-02-01"),
        ),
        ('a,b\n"1,234",1\n999,2\n', "line 2: '1,234'.*decimal='.'", {"decimal": "."}, 1234),
        ("a;b\n1.234;1\n999;2\n", "line 2: '1.234'.*decimal=','", {"decimal": ","}, 1234),
        ("0,1,2\n0.5,0.1,0.3\n0.2,0.7,0.9\n", "header=True", {"header": True}, 0.5),
        (workbook(A=ROWS, B=ROWS[:1] + ROWS[9:]), "sheet='A'", {"sheet": "b"}, 9),
        (
            "a,b\n1,1\n2,1\nabout 3,1\n4,1\n",
            r"line 4: 'about 3'.*missing=\['about 3'\]",
            {"missing": ["about 3"]},
            1,
        ),
        ("a,b\n1,1\ninf,1\n2,1\n3,1\n", "line 3: 'inf'.*missing", {"missing": ["inf"]}, 1),
        ("a,b\n7,8\n".encode("utf-16-le"), "encoding=", {"encoding": "utf-16-le"}, 7),
    ],
    ids=range(8),
)
def test_a_refusal_names_the_option_that_settles_it(read, content, cause, option, first):
    with pytest.raises(ValueError, match=cause):
        read(content)
    assert read(content, **option).iloc[0, 0] == first


def test_one_column_settles_another(read):
    table = read("a;b;c;d\n01/02/2024;13/02/2024;1.234;0,5\n")
    assert table.iloc[0].tolist()[::2] == [pd.Timestamp("2024-02-01"), 1234]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        (CLEAN.replace("\n7,", "\n7,extra,"), "line 8: the row has 9 fields"),
        (CLEAN.replace("\n1,", "\n1,extra,"), "line 2: the row has 9 fields"),
        (CLEAN.replace("\n7,", "\n"), "line 8: the row has 7 fields"),
        (CLEAN + "61,yes,Ann", "line 62: the row has 3 fields"),
        ('a,b,c\n1,"x\ny",2\n2,x,3\n3,x\n4,x,5\n', "line 5: the row has 2 fields"),
        (CLEAN.replace('Karl",', "Karl,", 1), "line 2: a quote is not closed"),
        ("a,b\n13/01/2024,1\n14/01/2024,1\n01/15/2024,1\n", "line 4: '01/15/2024'"),
        ("a;b\n1,5;1\n2,5;1\n3.5;1\n", "line 4: '3.5'"),
        ("1 1:1\n2 1:2\n1 1:x\n", "line 3: '1:x'"),
        (b"PK\x03\x04 not a workbook", "not a workbook"),
        (TABLE.to_parquet()[:-20], "damaged"),
        (np.random.default_rng(0).bytes(5000), "encoding"),
    ],
    ids=range(14),
)
def test_bad_files(read, content, cause):
    with (
        pytest.raises(ValueError, match=f"table.*{cause}"),
        warnings.catch_warnings(action="error"),
    ):
        read(content)
