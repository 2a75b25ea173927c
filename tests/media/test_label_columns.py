"""Label tables that have more than two columns, or broken quoting."""

import os
import subprocess
import sys

import pytest

from subspace_gui.core.errors import SubspaceError
from subspace_gui.media.label_table import read_label_table


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_text(text, "utf-8")
        table = read_label_table(tmp_path / "t.csv", [tmp_path / f"{n}.jpg" for n in range(1, 4)])
        assert table.unmatched == []
        return {path.name: sorted(labels) for path, labels in table.labels.items()}

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file,date,who\n1.jpg,2009-01-02,Ann\n2.jpg,2010-03-04,Bo\n",
        "Scans;2026\n\nWho?;Name;File\nAnn;At the sea;1.jpg\nBo;Party;2.jpg\n",
        "path,class_id,class_name\n1.jpg,0,Ann\n2.jpg,1,Bo\n",
        "path,category,label\n1.jpg,x,Ann\n2.jpg,y,Bo\n",
        'file,note,person\n1.jpg,"Torn,\nand ""faded""",Ann\n2.jpg,,Bo\n3.jpg,nobody\n',
        "Datei,,Wer\n1.jpg,,Ann\n2.jpg,,Bo,\n",
        '"1.jpg" ; "Ann" \n"2.jpg" ; "Bo" \n',
    ],
)
def test_the_header_says_which_column_holds_the_labels(read, text):
    assert read(text) == {"1.jpg": ["Ann"], "2.jpg": ["Bo"]}


def test_numbered_columns_all_give_labels(read):
    text = "file,Person 1,Person 2,year\n1.jpg,Ann,Bo,2009\n2.jpg,Bo,,2010\n"
    assert read(text) == {"1.jpg": ["Ann", "Bo"], "2.jpg": ["Bo"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1.jpg,2009,Ann\n2.jpg,2010,Bo\n", "several columns.*line 1 has “2009”, “Ann”"),
        ("Datei,Datum,Wer\n1.jpg,2009,Ann\n", "several columns.*Head the right column “label”"),
        ("file,category,person\n1.jpg,party,Ann\n", "several columns.*“category”, “person”"),
        ("1.jpg,Ann\n2.jpg,Li, M\n", "line 2 has “Li”, “M”.*quotation marks"),
        ("file,who\n1.jpg,Ann\n2.jpg,Li, M\n", "line 3: there are more cells"),
        ("file,date,who\n1.jpg,2009,\n", "no label"),
        ('1.jpg,Ann\n2.jpg,"Bo\n3.jpg,Cy\n', "line 2: a quotation mark"),
        ('1.jpg,"Ann\n2.jpg,"Bo\n3.jpg,Cy\n', "line 1: a quotation mark"),
        ('1.jpg,"Ann\n2.jpg,Bo"\n', "line 1: a quotation mark"),
        ('1.jpg,Ann"\n2.jpg,Bo\n', "line 1: a quotation mark"),
        ('"1.jpg,Ann\n2.jpg,Bo\n', "line 1: a quotation mark"),
        pytest.param('1.jpg,"Ann\n' + "2.jpg,Bo\n" * 20_000, "line 1: a quotation", id="long"),
    ],
)
def test_a_table_that_could_be_misread_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(SubspaceError, match=cause):
        read(text)


def test_a_name_may_have_letters_that_file_names_cannot():
    code = "from subspace_gui.core.wording import clean_name; print(ascii(clean_name('Zo\\xeb')))"
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=ascii_only, text=True)
    assert printed.strip() == ascii("Zoë")
