"""Studies, their requirements, and the reports on them.

`study` reads a study's file into a `case` for each set of changes, each with its `requirements`.
`verifier` simulates the cases, `stability` analyses and judges each run, and `campaign` covers the
ranges under `vary`. The verdict is in `results`, which `report` and `junit` write out.

Four packages build on that verdict: `remedies` looks for changes that make a failing case pass,
`tuning` searches for the best design, `sizing` chooses motors from a catalogue, and `export` writes
the law as C.
"""

from armwright.examples.catalog import write_example
from armwright.verification.campaign.parameter_effects import Parameter
from armwright.verification.campaign.results import Campaign, WorstCase
from armwright.verification.case_result import CaseResult
from armwright.verification.export.c_code import export_c
from armwright.verification.requirements import Check
from armwright.verification.results import StudyResult
from armwright.verification.sizing.results import Sizing
from armwright.verification.sizing.sizer import size
from armwright.verification.step_verdict import StepVerdict
from armwright.verification.tuning.tuner import Tuning, tune
from armwright.verification.verifier import verify

__all__ = [
    "Campaign",
    "CaseResult",
    "Check",
    "Parameter",
    "Sizing",
    "StepVerdict",
    "StudyResult",
    "Tuning",
    "WorstCase",
    "export_c",
    "size",
    "tune",
    "verify",
    "write_example",
]
