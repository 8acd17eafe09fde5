"""One table, saved in many ways."""

import gzip
import itertools
import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr

import cohortfit as cf
from cohortfit.data import limits
from cohortfit.data.tables import read_table

TRIALS = pd.DataFrame(
    {
        "subject": ["007", "007", "07", "07"],
        "trial": [1, 2, 1, 2],
        "stimulus": [1, 2, 3, 4],
        "go": [1, np.nan, 0, 1],
        "outcome": [1, np.nan, 0, -1],
        "rt": [0.508, np.nan, 1.234, 1250.5],
        "site": ["Zürich, Süd", "Zürich, Süd", "Malmö", "Malmö"],
    }
)
CSV = TRIALS.to_csv(index=False)
HEADER = "subject,trial,stimulus,go,outcome\n"


def assert_clean(path, **options):
    frame = cf.to_frame(cf.read(path, "gonogo", **options))
    pd.testing.assert_frame_equal(frame[TRIALS.columns], TRIALS, check_exact=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t| ")
def test_separators_decimals_encodings_line_ends_and_titles(saved, separator, encoding):
    titles = ["", "Go/no-go export, 2024\n\n", f"Subject{separator}all\n"]
    for decimal, end, title in itertools.product(".,", ["\n", "\r\n", "\r"], titles):
        text = TRIALS.to_csv(index=False, sep=separator, decimal=decimal, na_rep="NA")
        assert_clean(saved((title + text).replace("\n", end).encode(encoding)))


@pytest.mark.parametrize(
    "text",
    [
        CSV.replace("\n", ",\n"),
        CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
        CSV.replace("\n", "\n\n,,,,,,\n  \n"),
        CSV.replace("\n07,1", f"\n{CSV.splitlines()[0]}\n07,1"),
        CSV.replace("subject,trial,stimulus,go", " SubjID , TRIAL,Cue,key_pressed"),
        CSV.replace(",,,", ",None,n/a,NaN"),
        CSV.replace("-1", "−1").replace("1250.5", '"1,250.5"'),
        CSV.replace("\n", "\n,,,,,(s),-\n", 1).replace(",,,,,(s)", ",-,-,-,-,(s)"),
        CSV + "Total,,,2,0,,\n",
        CSV + "# end of export",
        "sep=;\n" + TRIALS.to_csv(index=False, sep=";"),
        TRIALS.to_csv(index=False, quoting=1),
        TRIALS.to_csv(),
        TRIALS.to_json(orient="records"),
        TRIALS.to_json(orient="records", lines=True),
        '{"trials": ' + TRIALS.to_json(orient="records") + "}",
    ],
)
def test_untidy_files_give_the_clean_result(saved, text):
    assert_clean(saved(text))
    assert_clean(saved(gzip.compress(text.encode(), mtime=0), "trials.gz"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        ("subject,trial,stimulus,go,outcome,rt\na,1,1,1,1\n", "Line 2 has 5 values.* 6 names"),
        (HEADER + "a,1,1,1,1\n\na,2,1,1,1,9\n", "Line 4 has 6 values"),
        (HEADER + '"a,b",1,1,1,1\na,2,1,1\n', "Line 3 has 4 values"),
        (HEADER + '"a,1,1,1,1\na,2,1,1,1\n"a,3,1,1,1\n', "Line 2 opens a quotation"),
        (HEADER + "a,1,1,1,1\nsubject,trial,stimulus,outcome,go\n", "Line 3 .* another order"),
        ("subject,go,stimulus,go,outcome\na,1,1,0,1\n", "Two columns are headed 'go'"),
        (HEADER + "a,1,1,1,1\n\0\0", "Line 3 holds a NUL"),
        (gzip.compress(CSV.encode(), mtime=0)[:-12], "cannot be read"),
        (b"PK\x03\x04 not a workbook", "cannot be read"),
        ('[{"subject": 1},', "cannot be read"),
        (np.random.default_rng(0).bytes(999), "trials.csv"),
    ],
)
def test_damaged_files_are_refused_by_line(saved, content, message):
    with pytest.raises(cf.Error, match=message):
        cf.read(saved(content), "gonogo")


def test_damage_at_random_never_gives_a_traceback(saved):
    rng, refused = np.random.default_rng(1), 0
    for _ in range(150):
        damaged = np.frombuffer(CSV.encode(), np.uint8).copy()
        damaged[rng.integers(len(damaged), size=2)] = rng.choice(list(b',"\n;9 -e.\xff'), 2)
        refused += cf.validate(saved(damaged.tobytes()), "gonogo").attrs["errors"] > 0
    assert 0 < refused < 150


def test_a_comma_that_could_mean_either_needs_the_decimal_mark(saved):
    path = saved('subject,choice,reward\na,1,"1,250"\na,2,"2,500"\n')
    with pytest.raises(cf.Error, match=r"line 2.*'1,250'.*decimal"):
        cf.read(path, "bandit")
    assert cf.read(path, "bandit", decimal=",")["reward"].values.tolist() == [1.25, 2.5]
    assert cf.read(path, "bandit", decimal=".")["reward"].values.tolist() == [1250, 2500]


def test_points_group_thousands_where_commas_mark_decimals(saved):
    table = read_table(saved("subject;rt;pay\na;0,5;1.250\nb;0,75;2.000\n"))
    assert table["pay"].tolist() == [1250, 2000]


def test_parsed_numbers_keep_their_value_among_decimal_commas():
    mixed = pd.DataFrame({"rt": [1.234, "0,5", "1,125"]})
    assert read_table(mixed, decimal=",")["rt"].tolist() == [1.234, 0.5, 1.125]


def test_a_workbook_is_searched_for_its_table(tmp_path):
    path = tmp_path / "lab.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["pilot"]}).to_excel(book, sheet_name="Notes")
        TRIALS.to_excel(book, sheet_name="Trials", index=False, startrow=3, startcol=2)
        pd.DataFrame({"ID": ["07", "007"], "age": [30, 20]}).to_excel(book, sheet_name="People")
    assert_clean(path)
    cohort = cf.read(path, "gonogo", subjects=path, subjects_sheet="People")
    assert cohort["age"].values.tolist() == [20, 30]
    with pytest.raises(cf.Error, match=r"Each sheet of .*Trials.*People"):
        cf.read(path, "gonogo", subjects=path)
    with pytest.raises(cf.Error, match="line 8: Column 'outcome'"):
        cf.read(path, "gonogo", codes={"outcome": {-1: 5}})


def test_a_stray_cell_far_from_the_table_is_refused_before_the_sheet_is_loaded(tmp_path):
    with pd.ExcelWriter(tmp_path / "far.xlsx", engine="xlsxwriter") as book:
        TRIALS.to_excel(book, sheet_name="Trials", index=False)
        book.sheets["Trials"].write("ZZ1000000", "x")
    with pytest.raises(cf.Error, match="limit of 200,000,000 cells"):
        read_table(tmp_path / "far.xlsx")


def test_matlab_structs_with_an_element_a_subject_or_a_vector_a_column(tmp_path):
    structs = np.array(
        [("b", [1, 2, 1], [0, 1, 1], 31), ("a", [2, 2], [1, 0], 25)],
        [(name, object) for name in ("subjID", "choice", "reward", "age")],
    )
    scipy.io.savemat(tmp_path / "all.mat", {"data": structs, "version": 3}, do_compression=True)
    cohort = cf.read(tmp_path / "all.mat", "bandit")
    assert cohort["choice"].values.tolist() == [2, 2, 1, 2, 1]
    assert cohort["age"].values.tolist() == [25, 31]
    scipy.io.savemat(tmp_path / "a.mat", {n: structs[1][n] for n in structs.dtype.names})
    alone = cf.read(tmp_path / "a.mat", "bandit")
    xr.testing.assert_equal(alone, cf.select(cohort, np.arange(5) < 2))


def test_jspsych_rows_among_instructions(saved):
    rows = [{"trial_type": "survey", "trial_index": 0, "response": {"age": [3]}, "subject": "a"}]
    rows += [
        {"trial_type": "task", "trial_index": k, "subject": "a", "cue": "<img>", "outcome": 0}
        | {"response": key}
        for k, key in ((10, " "), (9, "f"), (11, None))
    ]
    cohort = cf.read(
        saved(json.dumps(rows), "a.json"),
        "gonogo",
        where={"trial_type": "task"},
        columns={"go": "response"},
        codes={"go": {"f": 1, " ": 1, None: 0}},
    )
    assert cohort["go"].values.tolist() == [1, 1, 0]


@pytest.mark.parametrize("what", ["rows", "columns", "cells", "subjects", limits.BYTES])
def test_each_limit_refuses(saved, monkeypatch, what):
    monkeypatch.setitem(limits.LIMITS, what, 1)
    with pytest.raises(cf.Error, match=f"limit of 1 {what}"):
        cf.read(saved(CSV), "gonogo")


def test_a_zipped_csv_is_read_if_it_is_alone(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "trials.csv.zip", "w") as archive:
        archive.writestr("__MACOSX/._trials.csv", "what the Finder adds")
        archive.writestr("trials.csv", CSV)
    assert_clean(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.csv", CSV)
    with pytest.raises(cf.Error, match=r"holds 2 files\. Unpack it"):
        read_table(path)


def test_row_names_are_ids_in_a_table_of_subjects_unless_they_are_numbers(saved):
    trials = saved(HEADER + "a,1,1,1,1\nb,1,1,1,1\n")
    cohort = cf.read(trials, "gonogo", subjects=saved('"","g"\n"b",2\n"a",3\n', "scores.csv"))
    assert cohort["g"].values.tolist() == [3, 2]
    trials = saved(HEADER + "1,1,1,1,1\n2,1,1,1,1\n")
    with pytest.raises(cf.Error, match="no 'subject' column"):
        cf.read(trials, "gonogo", subjects=saved('"","who"\n"1",2\n"2",1\n', "scores.csv"))


def test_the_size_limit_counts_decompressed_bytes(saved, tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, limits.BYTES, 50_000)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("sheet.xml", " " * 10**6)
    scipy.io.savemat(tmp_path / "big.mat", {"go": np.zeros(10**5)}, do_compression=True)
    saved(gzip.compress(b" " * 10**6, mtime=0), "big.csv.gz")
    shutil.copy(tmp_path / "big.xlsx", tmp_path / "big.csv.zip")
    for path in tmp_path.iterdir():
        assert path.stat().st_size < 50_000
        with pytest.raises(cf.Error, match="limit of 50,000 bytes"):
            read_table(path)
