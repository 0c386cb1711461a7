"""For a case that fails: what limits the design, and what each remedy does, by simulating it."""
