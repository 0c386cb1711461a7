"""Searching a study's settings for the design with the largest worst-case margin.

A design is a point of the campaign package's `Space`, over the keys under `tune`. `trials` runs
designs in the study's cases, and in some of its campaign's corners and samples. `best_design`
chooses which designs to try, and ranks them. `tuner` verifies the winner as a whole study, whose
text `study_text` writes.
"""
