"""The Arm page.

`page` shows a `loaded_arm`, which `pose_panel` moves. `dh_editor` edits a `dh_table`, which
`table_file` saves. Files from the `picker` arrive at `routes`, are unpacked by `uploads`, and are
copied in by `packages` or `meshes`.
"""
