import json

import pytest

HEADER = "subject,trial,stimulus,go,outcome\n"


def test_every_problem_is_listed_by_file_line_and_column(cli, tmp_path):
    (tmp_path / "a.csv").write_text(HEADER + "a,1,1,2,1\na,2,1,1,7\na,2,1,1,0\n")
    (tmp_path / "b.csv").write_text("subject,trial,stimulus,go\nb,1,1,1\n")
    (tmp_path / "c.csv").write_text("")
    run = cli("validate", tmp_path, "--task", "gonogo", "--json")
    result = json.loads(run.out)
    columns = (result[name].values() for name in ("row", "column"))
    assert run.code == 2 and result["errors"] == 5
    assert {(2, "go"), (3, "outcome"), (4, "trial")} < set(zip(*columns, strict=True))
    text = cli("validate", tmp_path, "--task", "gonogo").out
    assert "a.csv, line 3: Column 'outcome' holds 7" in text
    assert "b.csv: Missing column 'outcome'" in text and "c.csv: The file is empty" in text


def test_options_reach_the_reader_and_the_summary_counts(cli, tmp_path):
    rows = "trial,cue,key,points\n0,x,x,x\n1,1,2,10\n2,2,1,-10\n3,2,9,0\n"
    (tmp_path / "p7.csv").write_text(rows)
    options = "--column go=key --column outcome=points --code go:2=1,1=0 --missing go=9 --scale "
    options += "outcome=0.1 --where trial>=1 --pattern p{subject}.csv --constant site=Bern"
    run = cli("validate", tmp_path / "p7.csv", "--task", "gonogo", *options.split())
    assert run.code == 0
    for part in ("1 subject and 3 trials", "Missed: 1 ", "-1 (1), 0 (1), 1 (1)", "Bern (1)"):
        assert part in run.out


@pytest.mark.parametrize("option", ["--column go", "--code go=1", "--scale go=x", "--where go"])
def test_a_malformed_option_exits_2(cli, option):
    run = cli("validate", "trials.csv", "--task", "gonogo", *option.split())
    assert run.code == 2 and "go" in run.err and "trials.csv" not in run.err
