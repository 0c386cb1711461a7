"""What all reports share: the page templates, the style of plots, and JUnit XML.

`page` loads the templates, `figures` styles the plots, and `junit` builds the XML. Each report's
content is in the package that computes its result.
"""

__all__: list[str] = []
