"""Campaigns: a study run all over the ranges of its keys, in search of its worst cases.

1. `axes` reads each key under `vary` as an axis, which is a range or a list of values.
2. `space` joins the axes into a unit cube, in which a point is one run. The points that have the
   same listed values form a `combination`, which compiles once and runs them as a batch.
3. `campaign` runs three sets of points. Samples are Sobol points that fill the cube. Corners have
   every range at one of its ends. The `search` then starts from the worst of those, and looks
   for each requirement's worst case and for the least stable run.
4. `campaign` replays each worst run on its own, and gathers the `results`, with the
   `parameter_effects`.

A run is judged at one of two depths, and an `outcome` holds the result of either. The quick one
judges only the time response. The slow one, "with stability", adds the loop's stability,
collisions and `PER_RUN_METRICS`. Corners, worst runs and the first `FULL_SAMPLES` samples get the
slow one, and so does every sample if a requirement is among `PER_RUN_METRICS`.

Points are run by `workers` on this process's threads, or by `cluster` on Dask.

Tuning uses `Space` and the workers too. Its axes are the keys under `tune`, so a point is a design.
"""
