"""A whole HTML page."""

import html


class Page(str):
    """The text of a page. A notebook shows it in a frame, which keeps its styles to itself."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        """The frame."""
        style = "width: 100%; height: 80vh; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self)}"></iframe>'
