import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.io import savemat

import cohortfit as cf

VALUES = np.random.default_rng(0).normal(-100, 3, (6, 3)).round(3)
IDS = ["007", "07", "s1", "s2", "s10", "s11"]


@pytest.fixture
def wide():
    return pd.DataFrame(VALUES.copy(), pd.Index(IDS, name="subject"), ["a", "b", "c"])


def long(wide):
    return wide.reset_index().melt("subject", var_name="model", value_name="log_evidence")


FORMS = {
    "frame": lambda wide, path: wide,
    "unnamed index": lambda wide, path: wide.rename_axis(None),
    "long frame": lambda wide, path: long(wide),
    "csv": lambda wide, path: wide[::-1].to_csv(path) or path,
    "csv with unnamed ids": lambda wide, path: wide.rename_axis(None).to_csv(path) or path,
    "european": lambda wide, path: wide.to_csv(path, sep=";", decimal=",") or path,
    "long csv": lambda wide, path: long(wide).to_csv(path, index=False) or path,
    "long csv with row numbers": lambda wide, path: long(wide).to_csv(path) or path,
    "csv with row numbers": lambda wide, path: wide.reset_index().to_csv(path) or path,
    "array": lambda wide, path: xr.DataArray(wide, dims=("subject", "model")).T,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(form, wide, tmp_path):
    evidence = cf.evidence(FORMS[form](wide, tmp_path / "evidence.csv"))
    assert evidence["subject"].values.tolist() == IDS
    assert evidence["model"].values.tolist() == ["a", "b", "c"]
    np.testing.assert_allclose(evidence, VALUES, rtol=1e-14)


def test_matlab_files_from_spm_and_vba(tmp_path):
    path, cube = tmp_path / "evidence.mat", np.stack([VALUES, VALUES + 1], -1)
    for content in ({"lme": VALUES, "other": np.eye(2)}, {"L": VALUES.T}, {"out": {"L": VALUES.T}}):
        savemat(path, content)
        np.testing.assert_array_equal(cf.evidence(path), VALUES)
    savemat(path, {"L": cube.transpose(1, 0, 2)})
    np.testing.assert_array_equal(cf.evidence(path), cube)
    savemat(path, {"x": VALUES.T})
    with pytest.raises(cf.Error, match="Say what its rows are"):
        cf.evidence(path)
    np.testing.assert_array_equal(cf.evidence(path, rows="model"), VALUES)
    path.write_text("not MATLAB")
    with pytest.raises(cf.Error, match="cannot be read"):
        cf.evidence(path)


def test_deviances_become_log_evidence(wide):
    np.testing.assert_allclose(cf.evidence(-2 * wide, "bic"), VALUES)


@pytest.mark.parametrize(
    ("cell", "cause"), [("", "NaN"), ("inf", r"\+inf"), ("oops", "not a number")]
)
def test_a_bad_cell_names_its_subject_and_model(cell, cause, wide, tmp_path):
    wide = wide.astype(object)
    wide.loc["s2", "b"] = cell
    wide.to_csv(tmp_path / "bad.csv")
    with pytest.raises(cf.Error, match=f"'s2'.*'b'.*{cause}"):
        cf.compare(tmp_path / "bad.csv")


def test_a_subject_is_left_out_only_on_request(wide):
    wide.loc["s2", "b"] = np.nan
    result = cf.compare(wide, exclude=["s2"])
    assert json.loads(result.attrs["excluded"]) == ["s2"]
    np.testing.assert_array_equal(result["frequency"], cf.compare(wide.drop("s2"))["frequency"])


def test_tables_that_cannot_be_compared(wide):
    for table, cause in [
        (pd.concat([wide, wide[:1]]), "'007'.* twice"),
        (wide[["a"]], "at least two models"),
        (long(wide)[1:], "'007' under model 'a'"),
        (wide.assign(a=-np.inf, b=-np.inf, c=-np.inf), "-inf under every model"),
        (wide.assign(age=[20, 31, 44, 25, 60, 19]), "'age'.*`models`"),
        (3, "Expected a result, a store or a folder, not this int"),
    ]:
        with pytest.raises(cf.Error, match=cause):
            cf.compare(table)


def test_groups_come_from_a_column_a_table_or_labels(wide, tmp_path, cli):
    labels = ["x", "y", "y", "x", "x", "y"]
    expected = cf.compare(wide, by=labels)["probability_same"].item()
    assert cf.compare(wide[::-1], by=labels[::-1])["probability_same"] == expected
    assert cf.compare(wide.assign(arm=labels), by="arm")["probability_same"] == expected
    wide.to_csv(tmp_path / "evidence.csv")
    pd.DataFrame({"participant_id": IDS, "arm": labels})[::-1].to_csv(
        tmp_path / "who.csv", index=False
    )
    arguments = "compare", tmp_path / "evidence.csv", "--subjects", tmp_path / "who.csv", "--by"
    assert json.loads(cli(*arguments, "arm", "--json").out)["probability_same"] == expected
    assert "Did you mean 'arm'" in cli(*arguments, "arms").err
    with pytest.raises(cf.Error, match="'s11' has no group"):
        cf.compare(wide, by=dict(zip(IDS[:-1], labels, strict=False)))


def test_sessions_are_matched_by_id_and_the_unmatched_counted(wide, tmp_path, cli):
    second = (wide[::-1] * 1.1).drop(["s1", "07"])
    pd.concat({1: wide, 2: second}, names=["session"]).to_csv(tmp_path / "both.csv")
    evidence = cf.evidence(tmp_path / "both.csv")
    np.testing.assert_allclose(evidence.sel(condition="2"), 1.1 * evidence.sel(condition="1"))
    np.testing.assert_allclose(cf.evidence({1: wide, 2: second}), evidence)
    out = cli("compare", tmp_path / "both.csv").out
    assert "2 subjects left out for lack of a session or condition: 07 and s1" in out
