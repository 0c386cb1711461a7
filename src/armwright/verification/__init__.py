"""Studies, their requirements, and the reports on them."""

from armwright.examples.catalog import write_example
from armwright.verification.campaign.parameter_effects import Parameter
from armwright.verification.campaign.results import Campaign, WorstCase
from armwright.verification.case_result import CaseResult
from armwright.verification.export.c_code import export_c
from armwright.verification.requirements import Check
from armwright.verification.results import StudyResult
from armwright.verification.tuning.tuner import Tuning, tune
from armwright.verification.verifier import verify

__all__ = [
    "Campaign",
    "CaseResult",
    "Check",
    "Parameter",
    "StudyResult",
    "Tuning",
    "WorstCase",
    "export_c",
    "tune",
    "verify",
    "write_example",
]
