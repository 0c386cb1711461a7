"""The browser app. `armwright app` starts it; it has no Python interface of its own.

`server` serves the pages `arm`, `paint`, `verify` and `drive` behind `access_control`, and the
pages share `components`. Files go through `workspace`, with `autosave`, `versions` and
`file_actions`. `jobs` runs a study or the gate in a `job_process`. `reports` stores the result, and
`provenance` tells when it is out of date.
"""

__all__: list[str] = []
