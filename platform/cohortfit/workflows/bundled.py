"""The bundled analyses. They load through an entry point, as a lab's do."""

from typing import Any

from cohortfit.analyses.across.lineup import compare_studies, line_up
from cohortfit.analyses.across.meta import meta_analysis
from cohortfit.analyses.across.norms import place_subject
from cohortfit.analyses.behaviour.describe import describe
from cohortfit.analyses.behaviour.regression import regression
from cohortfit.analyses.behaviour.regression_check import check_regression
from cohortfit.analyses.checks.generative import check_generative
from cohortfit.analyses.checks.link import check_link
from cohortfit.analyses.checks.overfitting import check_overfitting
from cohortfit.analyses.checks.sensitivity import sensitivity
from cohortfit.analyses.groups.classes import find_classes
from cohortfit.analyses.groups.classification import classify
from cohortfit.analyses.groups.derived import derived_quantities
from cohortfit.analyses.groups.differing_parameters import differing_parameters
from cohortfit.analyses.groups.reliability import reliability
from cohortfit.analyses.groups.second_level import second_level
from cohortfit.analyses.groups.sessions import compare_sessions
from cohortfit.analyses.recovery.calibration import calibrate
from cohortfit.analyses.recovery.models import recover_models
from cohortfit.analyses.recovery.parameters import recover_parameters
from cohortfit.analyses.recovery.power import power
from cohortfit.analyses.selection.averaging import average_predictions
from cohortfit.analyses.selection.compare import compare
from cohortfit.registry import hookimpl
from cohortfit.workflows.joint_fit import fit_jointly


@hookimpl
def cohortfit_analyses() -> list[Any]:
    """In the order in which a study runs them and a report shows them."""
    return [
        describe,
        regression,
        compare,
        fit_jointly,
        calibrate,
        average_predictions,
        check_generative,
        check_regression,
        check_link,
        check_overfitting,
        sensitivity,
        differing_parameters,
        classify,
        find_classes,
        derived_quantities,
        second_level,
        compare_sessions,
        reliability,
        recover_parameters,
        recover_models,
        power,
        line_up,
        compare_studies,
        meta_analysis,
        place_subject,
    ]
