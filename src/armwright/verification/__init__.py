"""Studies, their requirements, and the reports on them."""

from armwright.verification.bundled import write_example
from armwright.verification.requirements import Check
from armwright.verification.results import CaseResult, StudyResult
from armwright.verification.verifying import verify

__all__ = ["CaseResult", "Check", "StudyResult", "verify", "write_example"]
