"""What all reports share: the page templates, the style of plots, and JUnit XML."""

__all__: list[str] = []
