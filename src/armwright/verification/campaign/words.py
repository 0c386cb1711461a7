"""A campaign in sentences, for the terminal, JUnit and the report."""

from __future__ import annotations

from armwright.verification.campaign.results import Campaign

CAVEAT = "Sampling is evidence, not proof: a failure may lie between the runs."


def verdict(campaign: Campaign) -> str:
    return f"{_outcome(campaign)} {_checks(campaign)}"


def _checks(campaign: Campaign) -> str:
    checked = campaign.stability_checked
    if checked == campaign.runs:
        return f"Stability was checked on all {checked:,}."
    others = campaign.runs - checked
    return f"Stability was checked on {checked:,}, and {others:,} were only simulated."


def _outcome(campaign: Campaign) -> str:
    if campaign.passed:
        return f"All {campaign.runs:,} runs of the campaign pass."
    causes = ", ".join(f"{count:,} on {name}" for name, count in campaign.failures.items())
    return f"{campaign.failed:,} of {campaign.runs:,} runs of the campaign fail: {causes}."


def coverage(campaign: Campaign) -> str:
    if not campaign.samples:
        return f"It ran all {campaign.corners:,} combinations of the listed values."
    return (
        f"Of {campaign.samples:,} samples with seed {campaign.seed}, "
        f"{100 * campaign.failing_share:.3g} % fail. It also ran {campaign.corners:,} corners, and "
        f"searched through {campaign.searched:,} more runs for the worst and the least stable."
    )


def conclusions(campaign: Campaign) -> list[str]:
    """Which parameter matters most, and where the passing region ends."""
    first, found = campaign.parameters[0], []
    tightest = next((name for name in campaign.worst if name in first.effects), None)
    if tightest and len(campaign.parameters) > 1 and first.effects[tightest]:
        found.append(
            f"{first.name} matters most: it explains {100 * first.effects[tightest]:.0f} % of the "
            f"variation in {tightest}."
        )
    if campaign.passed:
        return found
    edges = [
        f"No run fails with {p.name} "
        + (
            f"at {' or '.join(map(str, p.passes))}."
            if isinstance(p.passes[0], str)
            else "between {:.4g} and {:.4g}.".format(*p.passes)
        )
        for p in campaign.parameters
        if p.passes
    ]
    return found + (edges or ["No stretch of any one parameter is free of failures."])
