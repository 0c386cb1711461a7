"""Studies, their requirements, and the reports on them."""

from armwright.examples.catalog import write_example
from armwright.verification.campaign.findings import Parameter
from armwright.verification.campaign.results import Campaign, WorstCase
from armwright.verification.export.c_code import export_c
from armwright.verification.requirements import Check
from armwright.verification.results import CaseResult, StudyResult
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
