import numpy as np
import pytest

import cohortfit as cf
from cohortfit.inference.design import design_for

NAMES = ["rate[stable]", "rate[volatile]", "bias"]
AGE = np.array([21.0, 35, 28, 44, 52, 19, 33, 40, 25])
GROUP = np.array(["b", "a", "c"] * 3, object)


@pytest.fixture(scope="module")
def cohort():
    made = cf.simulate("gonogo.rw", {"learning_rate": 0.2, "sensitivity": 3}, subjects=9, trials=8)
    covariates = {
        "group": GROUP,
        "age": AGE,
        "age in days": 365.25 * AGE,
        "bdi.total": AGE % 7,
        "dose": np.array([0.0, 0, 0, 0, 5, 5, 5, 5, 5]),
        "site": np.array(["x"] * 8 + ["y"], object),
        "first": np.eye(9)[0],
        "iq": np.where(AGE == 28, np.nan, AGE),
        "sex": np.array(["f", "m"] * 4 + [""], object),
        "study": np.full(9, "one", object),
        "year": np.full(9, 2020.0),
    }
    return made.assign({name: ("subject", values) for name, values in covariates.items()})


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("~ 1", {}),
        ("group", {"group[T.b]": GROUP == "b", "group[T.c]": GROUP == "c"}),
        ("~ C(group, 'c')", {"group[T.a]": GROUP == "a", "group[T.b]": GROUP == "b"}),
        ("~ C(group, Treatment('b'))", {"group[T.a]": GROUP == "a", "group[T.c]": GROUP == "c"}),
        ("~ C(dose)", {"C(dose)[T.5]": np.arange(9) > 3}),
        ("~ center(age)", {"center(age)": AGE - 33}),
        ("~ scale(`age in days`)", {"scale(`age in days`)": (AGE - 33) / AGE.std(ddof=1)}),
        ("~ log(age) + I(age**2)", {"log(age)": np.log(AGE), "I(age ** 2)": AGE**2}),
        ("~ age * bdi.total", {"age": AGE, "bdi.total": AGE % 7, "age:bdi.total": AGE * (AGE % 7)}),
    ],
)
def test_formulas_give_their_columns_after_the_intercept(cohort, formula, columns):
    design = design_for(cohort, NAMES, formula)
    assert design.terms == ("Intercept", *columns)
    np.testing.assert_allclose(design.matrix.T, [np.ones(9), *columns.values()], atol=1e-12)
    assert design.active.all()


def test_a_plain_name_covers_the_levels_that_have_no_formula_of_their_own(cohort):
    design = design_for(cohort, NAMES, {"rate[volatile]": "~ dose", "rate": "~ age"})
    assert design.terms == ("Intercept", "age", "dose") and design.covariates == ("age", "dose")
    assert design.active.tolist() == [[1, 1, 1], [1, 0, 0], [0, 1, 0]]


def test_coded_predictors_give_any_subjects_their_original_rows(cohort):
    whole = design_for(cohort, NAMES, "~ C(group, 'b') * scale(log(age))")
    for rows in ([4], [0, 3], [1, 2, 8]):
        part = design_for(cohort.isel(subject=rows), NAMES, whole.predictors)
        assert part.terms == whole.terms
        np.testing.assert_allclose(part.matrix, whole.matrix[rows])
    with pytest.raises(cf.Error, match="level 'z' of group"):
        design_for(cohort.assign(group=("subject", ["z"] * 9)), NAMES, whole.predictors)


@pytest.mark.parametrize(
    ("predictors", "message"),
    [
        ("~ agee", "Unknown covariate 'agee'. Did you mean 'age'"),
        ("~ iq", "'iq' is blank or not finite for subject s003"),
        ("~ sex", "'sex' is blank or not finite for subject s009"),
        ("~ log(dose)", r"log\(dose\) is not finite for subjects s001"),
        ("~ log(group)", "'group' holds text"),
        ("~ age + dose + `age in days`", "collinear: 'age in days' follows from 'age'.$"),
        ("~ year", "'year' is the same for every subject"),
        ("~ study", "'study' is 'one' for every subject"),
        ("~ site", "'y' of 'site' is a group of one: subject s009"),
        ("~ first", "group of one.*subject s001"),
        ("~ group * age * dose", "needs at least 13 subjects"),
        ("~ stimulus", "'stimulus' varies within subjects s001"),
        ("~ C(group, 'control')", "no level 'control'"),
        ({"bais": "~ age"}, "Unknown parameter 'bais'. Did you mean 'bias'"),
        (["age"], "Predictors are a formula"),
        ("~ 0 + group", "removes the intercept"),
        ("bias ~ group", "nothing before the ~"),
        ("~ age + age**2", r"I\(age\*\*2\)"),
        ("~ age +", "Cannot read"),
        ("~ " + " * ".join(f"x{k}" for k in range(30)), "at most"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(cohort, predictors, message):
    with pytest.raises(cf.Error, match=message):
        design_for(cohort, NAMES, predictors)


@pytest.mark.parametrize(
    "formula", ["~ print(7)", "~ {print(7)}", "~ I(age + print(7))", "~ C(group, print(7))"]
)
def test_a_formula_runs_no_code(cohort, formula, capsys):
    with pytest.raises(cf.Error, match="Cannot use"):
        design_for(cohort, NAMES, formula)
    assert capsys.readouterr().out == ""
