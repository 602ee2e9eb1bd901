import csv
import random

import pandas as pd
import pytest

from corrupt.core.errors import CorruptError
from corrupt.manifests.tables import read_table, to_numbers, write_csv

CLEAN = "path,speaker id,start\né.wav,007,1.5\nb.wav,NA,\n"


def table(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return read_table(tmp_path / "t.csv", ["path"])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("path,speaker id", " Path ,Speaker-ID"),
        "My corpus, 2024\n\n" + CLEAN.replace("\nb", "\n,,\n\nb"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("1.5", '"1,5"').replace("NA,", "NA"),
        CLEAN.replace("\nb", "\npath,speaker id,start\nb"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    frame = table(tmp_path, text)
    assert list(frame) == ["path", "speaker_id", "start"]
    assert frame[["path", "speaker_id"]].to_numpy().tolist() == [["é.wav", "007"], ["b.wav", "NA"]]
    assert to_numbers(frame["start"]).fillna(-1).tolist() == [1.5, -1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "no header found.*path"),
        ("", "no header found"),
        ("path,start\na.wav,1,5\n", "row 2 has 3 cells"),
        ("path,Path\n", "two columns are named 'path'"),
        ('path,text\na.wav,"open\nb.wav,x\n', "row 2: a quote"),
    ],
)
def test_a_broken_table_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(CorruptError, match=f"t.csv: {message}"):
        table(tmp_path, text)


def test_another_encoding_is_refused_with_the_cure(tmp_path):
    with pytest.raises(CorruptError, match="save it as UTF-8"):
        table(tmp_path, CLEAN, "cp1252")


def test_a_wrong_number_is_named_by_its_row_in_the_file(tmp_path):
    with pytest.raises(CorruptError, match="row 5: start 'soon' is not a number"):
        to_numbers(table(tmp_path, "title\npath,start\na,1\n\nb,soon\n")["start"])


def test_a_comma_before_three_digits_needs_evidence(tmp_path):
    with pytest.raises(CorruptError, match="row 2: start '1,250' may hold"):
        to_numbers(table(tmp_path, 'path,start\na,"1,250"\n')["start"])
    assert to_numbers(table(tmp_path, "path;start\na;1,250\n")["start"]).tolist() == [1.25]
    assert to_numbers(pd.Series(["1,250", "0,5"])).tolist() == [1.25, 0.5]


def test_parquet_cells_are_text(tmp_path):
    pd.DataFrame({"Path": ["a", "b"], "N": pd.array([7, None])}).to_parquet(tmp_path / "t.parquet")
    frame = read_table(tmp_path / "t.parquet", ["path"])
    assert frame.to_dict("list") == {"path": ["a", "b"], "n": ["7", ""]}


def test_written_text_is_no_formula_and_comes_back_unchanged(tmp_path):
    generator = random.Random(0)
    texts = ["".join(generator.choices("=+-@'\", ;\t\r\na1é", k=n % 5)) for n in range(3000)]
    write_csv(pd.DataFrame({"text": texts, "number": -1.5}), tmp_path / "t.csv")
    back = read_table(tmp_path / "t.csv", ["text"])
    assert back["text"].tolist() == texts
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        _, *rows = csv.reader(file)
    assert {number for _, number in rows} == {"-1.5"}
    assert all(text[1:].isdigit() for text, _ in rows if text.startswith(tuple("=+-@\t\r")))
