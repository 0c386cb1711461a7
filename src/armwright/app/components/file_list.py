"""A drop-down list of files, which is listed again each time that it opens."""

from __future__ import annotations

from nicegui import ui
from nicegui.events import GenericEventArguments


class FileList(ui.select):
    """A list that takes a click by the label that the user saw, and not by its row.

    NiceGUI looks the row up in the app's latest options. If a file has come or gone, and the click
    crosses the new list on its way, that row is another file's.
    """

    def _event_args_to_value(self, e: GenericEventArguments) -> str | None:
        """Return the file that was clicked, or the one chosen before if that file has gone."""
        for name in self.options:
            label = self.options[name] if isinstance(self.options, dict) else name
            if label == e.args["label"]:
                return name
        return self.value
