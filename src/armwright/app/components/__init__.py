"""The components that the pages share.

`page_frame` surrounds every page, with `connection` and `unsaved_text`. `editor`, `file_menu` and
`versions_dialog` work on files. `view` shows a `drawing` of an arm, which `sliders` pose. `verdict`
shows a run's result, and `widgets` has the small parts.
"""
