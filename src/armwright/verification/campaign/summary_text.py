"""A campaign in sentences, for the terminal, JUnit and the report."""

from __future__ import annotations

from armwright.verification.campaign.parameter_effects import Parameter
from armwright.verification.campaign.results import Campaign

CAVEAT = "Sampling is evidence, not proof: a failure may lie between the runs."


def verdict(campaign: Campaign) -> str:
    """Say how many runs fail and why, and how many had their stability checked."""
    return f"{_failures(campaign)} {_stability_checks(campaign)}"


def coverage(campaign: Campaign) -> str:
    """Say which runs were made."""
    if not campaign.samples:
        return f"It ran all {campaign.corners:,} combinations of the listed values."
    return (
        f"Of {campaign.samples:,} samples with seed {campaign.seed}, "
        f"{100 * campaign.failing_share:.3g} % fail. It also ran {campaign.corners:,} corners, and "
        f"searched through {campaign.searched:,} more runs for the worst and the least stable."
    )


def conclusions(campaign: Campaign) -> list[str]:
    """Say which parameter matters most, and where the passing region ends."""
    sentences = []
    first = campaign.parameters[0]
    tightest = next((name for name in campaign.worst if name in first.effects), None)
    if tightest and len(campaign.parameters) > 1 and first.effects[tightest]:
        sentences.append(
            f"{first.name} matters most: it explains {100 * first.effects[tightest]:.0f} % of the "
            f"variation in {tightest}."
        )
    if not campaign.passed:
        regions = [_where_it_passes(each) for each in campaign.parameters if each.passes]
        sentences += regions or ["No stretch of any one parameter is free of failures."]
    return sentences


def _failures(campaign: Campaign) -> str:
    if campaign.passed:
        return f"All {campaign.runs:,} runs of the campaign pass."
    causes = ", ".join(f"{count:,} on {name}" for name, count in campaign.failures.items())
    return f"{campaign.failed:,} of {campaign.runs:,} runs of the campaign fail: {causes}."


def _stability_checks(campaign: Campaign) -> str:
    checked = campaign.stability_checked
    if checked == campaign.runs:
        return f"Stability was checked on all {checked:,}."
    others = campaign.runs - checked
    return f"Stability was checked on {checked:,}, and {others:,} were only simulated."


def _where_it_passes(parameter: Parameter) -> str:
    if isinstance(parameter.passes[0], str):
        return f"No run fails with {parameter.name} at {' or '.join(map(str, parameter.passes))}."
    low, high = parameter.passes
    return f"No run fails with {parameter.name} between {low:.4g} and {high:.4g}."
