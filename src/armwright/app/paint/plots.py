"""Plots on the page, each with its title and a button that downloads it."""

from __future__ import annotations

from nicegui import ui

from armwright.app.components.widgets import box, labelled
from armwright.app.paint.run_history import PlotlyFigure

_FIRST = ("Torque", "Power")
# NiceGUI's own resizing raises an error whenever a plot is hidden, as by a change of tab.
_RESIZE = """() => {
  const chart = getElement(%d);
  if (chart?.Plotly && chart.$el.offsetParent) chart.Plotly.Plots.resize(chart.$el);
}"""
_CONFIG = {"displayModeBar": False, "responsive": False}


class Plot:
    """One Plotly figure. Its download is named `STEM-TITLE.png`."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._stem = ""
        with box("plot"):
            with box("bar"):
                ui.label(title).classes("plot-title grow")
                save = ui.button(icon="download", on_click=self._download)
                labelled(save, f"Download {title}").props("flat dense round size=sm")
            self._chart = ui.plotly({"config": _CONFIG})
            ui.element("q-resize-observer").on("resize", js_handler=_RESIZE % self._chart.id)

    def show(self, figure: PlotlyFigure, stem: str) -> None:
        self._stem = stem
        layout = figure["layout"] | {"uirevision": stem}
        layout["margin"] = {"l": 48, "r": 8, "t": 24, "b": 34}
        self._chart.update_figure({"data": figure["data"], "layout": layout, "config": _CONFIG})

    def _download(self) -> None:
        name = f"{self._stem}-{self._title.lower().replace(' ', '-')}"
        options = {"format": "png", "width": 900, "height": 500, "scale": 2, "filename": name}
        self._chart.run_plot_method("downloadImage", options)


class PlotGrid:
    """A run's plots. Torque and power come first, where there are any."""

    def __init__(self) -> None:
        self.box = box("plots")
        self._plots: dict[str, Plot] = {}
        self.show({}, "")

    def show(self, figures: dict[str, PlotlyFigure], stem: str) -> None:
        if not figures or figures.keys() != self._plots.keys():
            with self.box.clear():
                self._plots = {title: Plot(title) for title in ordered(list(figures))}
                if not figures:
                    ui.label("Press Run to see the tip's trace and its speed.").classes("soft")
        for title, figure in figures.items():
            self._plots[title].show(figure, stem)


def ordered(titles: list[str]) -> list[str]:
    """Return the plots' titles with torque and power first."""
    return sorted(titles, key=lambda title: title not in _FIRST)
