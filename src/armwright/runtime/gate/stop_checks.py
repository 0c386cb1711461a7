"""The gate's checks of how the arm starts, stops and refuses."""

from __future__ import annotations

import math

import numpy as np

from armwright.runtime.commands import ClearEStop, Command, EStop, Jog, JointGoal, Leave, PoseGoal
from armwright.runtime.gate.motion_checks import RANGE_TOLERANCE
from armwright.runtime.gate.probe import AT_REST, Probe, Rig
from armwright.runtime.gate.results import Finding
from armwright.runtime.limits import amount, by_type
from armwright.type_aliases import Array

STILL = 0.001
"""How far a joint may move, in rad or m, while the arm should stand."""
RECOVERY = 1.1


def at_speed(
    rig: Rig, name: str, j: int, share: float, *, is_judged: bool = True
) -> tuple[Probe, Jog]:
    """A joint at that share of its limit, or as fast as its range allows."""
    velocity = rig.config.limits.velocity
    probe = rig.probe(
        f"{name} of {rig.config.arm.joint_names[j]}", rig.runways[j], is_judged=is_judged
    )
    jog, fastest = Jog(share * velocity * np.eye(len(velocity))[j]), 0.0

    def is_there() -> bool:
        nonlocal fastest
        fastest = max(fastest, probe.speeds[j])
        return bool(probe.speeds[j] > 0.995 * share or probe.speeds[j] < 0.9 * fastest - AT_REST)

    probe.run(2, jog, until=is_there)
    return probe, jog


def _roomiest(rig: Rig) -> int:
    """The joint that moves the tool and can run for longest."""
    config, limits = rig.config, rig.config.limits
    left = [
        (limits.range[j, 1] - start[j]) / limits.velocity[j] for j, start in enumerate(rig.runways)
    ]
    return int(np.argmax(np.minimum(left, 2) * ~config._is_gripper))


def _strays(probe: Probe, seconds: float, *commands: Command) -> float:
    """How far any joint gets from where it is."""
    start, first = probe.q, len(probe.log()[0])
    probe.run(seconds, *commands)
    return float(abs(probe.log()[1][first:] - start).max())


def estop(rig: Rig) -> dict[str, Finding]:
    config, times = rig.config, []
    for j, name in enumerate(config.arm.joint_names):
        probe, jog = at_speed(rig, "E-stop", j, 1.0)
        speed, pressed = probe.speeds[j], probe.time  # It may come just after a tick.
        probe.mark = pressed
        probe.tick(EStop(), EStop(False), jog)
        probe.run(1.5, jog)
        t, _, qd = probe.log()
        moving = np.flatnonzero((abs(qd) > AT_REST * config.limits.velocity).any(axis=1))
        last = t[moving[-1]] + config.period if len(moving) else math.inf
        times.append((last - pressed, f"'{name}', from {100 * speed:.0f} % of its velocity limit"))
    longest, detail = max(times)
    return {
        "estop_time": Finding(longest, longest <= config.safety.stop_time + 1e-9, detail),
        "estop_latch": _latch(rig),
    }


def _latch(rig: Rig) -> Finding:
    probe, jog = at_speed(rig, "the latch", _roomiest(rig), 0.5)
    probe.tick(EStop(), jog)
    probe.run(1, jog)
    moved = {}
    for stage, once in (
        ("after a clear with the button down", (ClearEStop(), Jog())),
        ("with the button up", (EStop(False), Jog())),
        ("under its old command, after the clear", (ClearEStop(),)),
    ):
        probe.tick(*once)
        probe.tick(*once[1:])
        moved[stage] = _strays(probe, 0.5, jog)
    probe.tick(Jog())
    resumes = _strays(probe, 0.3, Jog(-np.asarray(jog.velocity))) > STILL
    stage = max(moved, key=lambda stage: moved[stage])
    if moved[stage] > STILL:
        return Finding(moved[stage], False, f"the arm moves {stage}")
    held = "it holds until it is cleared and a neutral command comes"
    return Finding(moved[stage], resumes, held if resumes else "it does not resume after the clear")


def _onset(probe: Probe, j: int, seconds: float, *last: Command) -> float:
    """After these last commands: the tick at which its speed shows the joint made to slow."""
    config, start, cruise = probe.config, probe.time, probe.speeds[j]
    probe.mark = start
    drop = 0.2 * config.period * config.limits.acceleration[j] / config.limits.velocity[j]

    def is_slower() -> bool:
        return bool(probe.speeds[j] < cruise - drop)

    if not (
        probe.run(config.period, *last, until=is_slower) or probe.run(seconds, until=is_slower)
    ):
        return math.inf
    ticks = (probe.time - start - config.driver.delay) / config.period
    braked = 0.2 * (cruise - probe.speeds[j]) / drop  # In ticks, at the acceleration limit.
    return min(round(ticks - braked), math.floor(ticks - 1e-6)) * config.period


def silence(rig: Rig) -> dict[str, Finding]:
    config, j = rig.config, _roomiest(rig)
    probe, jog = at_speed(rig, "the watchdog", j, 0.3)
    probe.run(0.2, jog)
    wanted = config.gate.limits["watchdog"]
    tripped = round(_onset(probe, j, wanted + 2), 9)
    probe.run(1)
    problems = [f"it must trip from {wanted:g} s, within two ticks"] * (
        not wanted <= tripped <= wanted + 2 * config.period + 1e-9
    )
    problems += ["the arm does not stop"] * bool(probe.speeds.max() > AT_REST)
    problems += [f"it warns {len(probe.told('watchdog'))} times"] * (
        len(probe.told("watchdog")) != 1
    )
    problems += ["a fresh command does not resume"] * (
        _strays(probe, 0.3, Jog(-np.asarray(jog.velocity))) <= STILL
    )
    fine = f"no sooner than {wanted:g} s, with one warning, and a fresh command resumes"
    found = {"watchdog": Finding(tripped, not problems, "; ".join(problems) or fine)}

    probe, jog = at_speed(rig, "a disconnect", j, 0.3)
    probe.run(0.2, jog)
    cruising = probe.time
    after = round(_onset(probe, j, 2, Leave(gone=True)), 9)
    probe.run(max(cruising + config.safety.stop_time - probe.time, 0))
    is_quick = after <= config.period + 1e-9 and probe.speeds.max() <= AT_REST
    return found | {"disconnect": Finding(after, bool(is_quick), "from the disconnect to braking")}


def latency(rig: Rig) -> dict[str, Finding]:
    times = []
    for j, name in enumerate(rig.config.arm.joint_names):
        probe = rig.probe(f"latency of {name}", rig.runways[j])
        start, jog = probe.time, Jog({name: rig.config.limits.velocity[j]})
        moves = probe.run(3, jog, until=lambda p=probe, j=j: bool(p.speeds[j] > AT_REST))  # type: ignore[misc]
        times.append(
            (
                round(probe.time - start, 9) if moves else math.inf,
                f"'{name}', to 1 % of its velocity limit",
            )
        )
    longest, detail = max(times)
    return {"latency": Finding(longest, longest <= rig.config.gate.limits["latency"], detail)}


def unreachable(rig: Rig) -> dict[str, Finding]:
    arm, probe = rig.config.arm, rig.probe("an unreachable pose")
    ends = np.where(np.isfinite(arm.range), arm.range, [-math.pi, math.pi])
    tips = arm.pose(np.random.default_rng(0).uniform(ends[:, 0], ends[:, 1], (1000, len(ends))))[
        :, :3, 3
    ]
    far = tips.mean(axis=0) + np.array([2 * np.ptp(tips, axis=0).max(), 0, 0])
    moved, told = _strays(probe, 0.5, PoseGoal(far)), probe.told("rejected")
    detail = told[0] if told else "it is not rejected"
    return {"unreachable": Finding(moved, moved <= STILL and bool(told), detail)}


def out_of_limit(rig: Rig) -> dict[str, Finding]:
    """A joint that starts outside its range. The value is its speed, as a share of `recovery`."""
    config, limits = rig.config, rig.config.limits
    found = [
        Finding(0.0, True, "no joint has a range that it could be outside of, clear of collision")
    ]
    for j, unit in enumerate(np.eye(len(limits.range))):
        for end, sign in zip(limits.range[j], (-1, 1), strict=True):
            excess = sign * 0.5 * limits.recovery[j]
            if math.isfinite(end):
                start = config.gate.start + unit * (end + excess - config.gate.start[j])
                if rig.is_clear(start):
                    found.append(_comes_back(rig, j, start, sign * unit * limits.velocity, end))
                    break
    return {"out_of_limit": max(found, key=lambda finding: (not finding.passed, finding.value))}


def _comes_back(rig: Rig, j: int, start: Array, outward: Array, end: float) -> Finding:
    arm, recovery = rig.config.arm, rig.config.limits.recovery[j]
    name, tolerance = arm.joint_names[j], float(by_type(arm, *RANGE_TOLERANCE)[j])
    probe = rig.probe(f"{name} outside its range", start, is_judged=False)
    problems = ["is moved with no command"] * (_strays(probe, 0.1, Jog()) > tolerance)
    problems += ["goes further out"] * (_strays(probe, 0.1, Jog(outward)) > tolerance)
    beyond = _strays(probe, 0.1, JointGoal(start + outward)) > tolerance or not probe.told(
        "rejected"
    )
    problems += ["takes a goal outside it"] * beyond
    probe.run(1, Jog(-outward), until=lambda: bool((probe.q[j] - end) * outward[j] < 0))
    _, q, qd = probe.log()
    is_out = (q[:, j] - end) * np.sign(outward[j]) > 0.1 * abs(start[j] - end)
    share = float(abs(qd[is_out, j]).max() / recovery)
    problems += ["does not come back"] * bool(is_out[-1]) + ["comes back too fast"] * (
        share > RECOVERY
    )
    text = " and ".join(problems) or "only moves back, and slowly"
    return Finding(
        share,
        not problems,
        f"'{name}', {amount(arm, j, abs(start[j] - end))} outside its range, {text}",
    )


def unpowered(rig: Rig) -> dict[str, Finding]:
    """How far the tool drops in a second once the drives time out."""
    config, probe = rig.config, rig.probe("a cut cable", is_judged=False)
    safety, start = config.safety, config.arm.pose(probe.q)[:3, 3]
    probe.bench.driver.is_connected = False
    probe.run(safety.drive_timeout + 1)
    drop = float(np.linalg.norm(config.arm.pose(probe.log()[1])[:, :3, 3] - start, axis=1).max())
    falling = [
        n
        for n, kind in zip(config.arm.joint_names, safety.unpowered, strict=True)
        if kind == "falls"
    ]
    unaccepted = [name for name in falling if name not in safety.accept_falling]
    detail = f"the tool moves {1000 * drop:.1f} mm in the second after the drives time out"
    if unaccepted:
        detail += f"; fit a brake to {', '.join(unaccepted)}, or list under `safety.accept_falling`"
    return {"unpowered": Finding(len(unaccepted), not unaccepted, detail)}
