import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import netCDF4
import numpy as np
import pytest
import xarray as xr

import cohortfit as cf
from cohortfit._base.errors import StoreError
from cohortfit._base.results import provenance

ODD_NAMES = [
    "rt/ms",
    "rt_ms",
    " lead",
    "trail ",
    "a b",
    "%",
    "e\u0301",
    "\u00e9",
    "x" * 300,
    "a\nb",
]


@pytest.fixture
def tree():
    subjects = {"subject": np.array(["007", "07", "Zoë"], object)}
    cohort = xr.Dataset(
        {
            "row_size": ("subject", [2, 1, 1]),
            "go": ("obs", [0, 1, np.nan, 1], {"long_name": "went"}),
            "cue": ("obs", np.array(["a", "", "日本", "a"], object)),
            "age": ("subject", [20, 30, 40]),
            "born": ("subject", np.array(["1990-04-01", "1981-02-03", "1970-05-06"], object)),
        },
        subjects,
    )
    draws = np.random.default_rng(0).normal(size=(2, 50, 2))
    posterior = xr.Dataset(
        {"sd": (("chain", "draw", "parameter"), draws)},
        {"chain": [0, 1], "draw": np.arange(50), "parameter": ["rate", "bias"]},
    )
    root = xr.Dataset(attrs=provenance("fit", seed=2**62, used_covariates=["age"]))
    return xr.DataTree.from_dict({"/": root, "cohort": cohort, "posterior": posterior})


@pytest.fixture
def store(tree, tmp_path):
    return cf.save(tree, tmp_path / "fit.nc", keep="born")


def test_every_type_name_and_attribute_comes_back(tmp_path):
    variables = {name: ("obs", np.arange(2) + k) for k, name in enumerate(ODD_NAMES)}
    variables |= {
        "flag": ("obs", [True, False]),
        "when": ("obs", np.array(["2020-01-02", "NaT"], "M8[ns]")),
        "wait": ("obs", np.array([1, 2], "m8[s]")),
        "default_fill": ("obs", [9.969209968386869e36, -np.inf]),
        "text": (("obs", "a/b"), [["", "x\0y"], ["=1+1", "x\0z"]]),
        "word": ((), "alone", {"scale_factor": 2}),
        "scaled": ((), 1.5, {"scale_factor": 2, "_FillValue": 1.5}),
        "gap": ("obs", np.array(["", np.nan], object)),
        "none": ("empty", np.array([], object)),
    }
    attributes = {"yes": True, "no": None, "map": {"a": [1]}, "one": [1], "blank": "", "a/b": 2**70}
    original = xr.Dataset(variables, {"label": ("obs", ["p", "q"]), "a/b": [3, 4]}, attributes)
    loaded = cf.load(cf.save(original, tmp_path / "new" / "ü.nc"))
    xr.testing.assert_identical(loaded, original)
    assert list(loaded.data_vars) == list(original.data_vars)
    assert dict(loaded.dtypes) == dict(original.dtypes)


def test_a_fit_archives_only_the_covariates_used_or_named(tree, store, tmp_path):
    assert "born" not in cf.load(cf.save(tree, tmp_path / "lean.nc"))["cohort"]
    assert "born" in tree["cohort"]
    again = cf.load(cf.save(cf.load(store), tmp_path / "again.nc"))
    xr.testing.assert_identical(again["cohort"].dataset, tree["cohort"].dataset)
    assert json.loads(again.attrs["used_covariates"]) == ["age", "born"]
    with pytest.raises(StoreError, match="Did you mean 'born'"):
        cf.save(tree, store, keep=["bron"])


def test_plain_xarray_and_arviz_open_a_store(tree, store):
    import arviz

    with xr.open_datatree(store) as plain:
        for name in tree.children:
            xr.testing.assert_equal(plain[name].to_dataset(), tree[name].to_dataset())
            for variable in plain[name].data_vars.values():
                assert variable.encoding["fletcher32"] and variable.encoding["zlib"]
                assert variable.attrs["long_name"]
    assert list(arviz.summary(arviz.from_netcdf(store)).index) == ["sd[rate]", "sd[bias]"]


@pytest.mark.skipif(not shutil.which("ncdump"), reason="needs ncdump")
def test_ncdump_opens_a_store(store):
    assert b"group: posterior" in subprocess.check_output(["ncdump", "-h", store])


def test_flipped_bytes_cuts_and_zeroed_tails_are_errors(store):
    whole = store.read_bytes()
    for at in {*range(64), *range(0, len(whole), 97), *range(len(whole) - 80, len(whole))}:
        flipped = whole[:at] + bytes([whole[at] ^ (1 << at % 8)]) + whole[at + 1 :]
        for broken in (flipped, whole[:at], whole[:at].ljust(len(whole), b"\0")):
            if len(broken) != whole.rindex(b'{"sha256"'):  # that cut takes the seal alone
                store.write_bytes(broken)
                with pytest.raises(StoreError, match="damaged"):
                    cf.load(store)


def test_a_store_that_xarray_rewrote_loads_with_a_warning(store, tmp_path, caplog):
    with xr.open_datatree(store) as plain:
        plain.to_netcdf(tmp_path / "copy.nc")
    xr.testing.assert_equal(cf.load(tmp_path / "copy.nc"), cf.load(store))
    assert "lost its checksum" in caplog.text


def test_a_newer_format_is_refused(store):
    with netCDF4.Dataset(store, "a") as file:
        file.format_version = 99
    with pytest.raises(StoreError, match="format 99, which is newer"):
        cf.load(store)


def test_what_is_no_store_is_refused(tmp_path):
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "foreign.nc")
    (tmp_path / "trials.csv").write_text("subject,go\n")
    causes = {"foreign.nc": "not a cohortfit", "trials.csv": "not a cohortfit", ".": "a folder"}
    for name, cause in (causes | {"absent.nc": "No such file"}).items():
        with pytest.raises(StoreError, match=cause):
            cf.load(tmp_path / name)


def test_a_failed_save_leaves_the_earlier_store_alone(tree, store):
    before = store.read_bytes()
    for result, path, cause in [
        (xr.Dataset({"mixed": ("x", np.array(["a", 1], object))}), store, "'mixed' holds .* int"),
        (xr.Dataset(attrs={"code": print}), store, "cannot keep"),
        (xr.DataArray([1]), store, "not a DataArray"),
        (tree, store.parent, "a folder"),
        (tree, store / "below.nc", "Cannot write"),
    ]:
        with pytest.raises(StoreError, match=cause):
            cf.save(result, path)
    assert store.read_bytes() == before
    assert list(store.parent.iterdir()) == [store]


FILLING = """
import os, resource, sys
import cohortfit as cf
path = sys.argv[1]
result, size = cf.load(path), os.path.getsize(path)
for room in [*range(0, size, size // 20), size - 1]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, -1))
    try:
        cf.save(result, path)
    except cf.Error:
        continue
    sys.exit(f"saved into {room} bytes")
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
assert cf.load(path).identical(result)
assert cf.load(cf.save(result, path)).identical(result)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot limit the size of a file")
def test_running_out_of_room_is_an_error_and_harms_nothing(store):
    subprocess.run([sys.executable, "-B", "-c", FILLING, store], check=True, capture_output=True)
    assert list(store.parent.iterdir()) == [store]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot replace an open file")
def test_threads_share_one_path_while_it_is_open_elsewhere(store):
    expected = cf.load(store)
    with xr.open_datatree(store) as reader, ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: cf.load(cf.save(expected, store)), range(12)))
        assert reader["cohort/age"].values.tolist() == [20, 30, 40]
    assert all(result.identical(expected) for result in results)
