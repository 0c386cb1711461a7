"""For a case that fails: what limits the design, and what each remedy does, by simulating it.

`advice` is the entry point. `steps` divides the failing run into its steps, `symptoms`,
`drive_symptoms` and `obstacle_causes` read it, and `causes` tests hypotheses about it, with those
of `drive_causes`. `proposals` orders the candidate remedies from the modules whose names end in
`_changes`. `trials` simulates both hypotheses and remedies, `hardware_limits` checks a trial
against the arm's ratings, and `replay` gives the `--set` values that reproduce a trial.
"""
