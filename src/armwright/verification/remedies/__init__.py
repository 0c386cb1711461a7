"""For a case that fails: what limits the design, and what each remedy does, by simulating it.

`advice` is the entry point. `symptoms` and `drive_symptoms` read the failing run, and `causes`
tests hypotheses about it, with those of `drive_causes`. `proposals` orders the candidate remedies
from `loop_changes`, `drive_changes` and `task_changes`. `trials` simulates both hypotheses and
remedies, `hardware_limits` checks a trial against the arm's ratings, and `replay` gives the `--set`
values that reproduce a trial.
"""
