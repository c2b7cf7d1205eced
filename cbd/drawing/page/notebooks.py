"""The page, inside a notebook."""

from html import escape


class Inline:
    """It shows itself when it ends a cell. The frame keeps the page apart from the notebook."""

    def __init__(self, page: str, title: str, height: int) -> None:
        self.page = page
        self.title = title
        self.height = int(height)

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="{escape(self.title)}" sandbox="allow-scripts" '
            f'style="width: 100%; height: {self.height}px; border: 1px solid #8884" '
            f'srcdoc="{escape(self.page)}"></iframe>'
        )

    def __repr__(self) -> str:
        return f'<The page of "{self.title}". Outside a notebook, use cbd.draw(d, "page.html").>'
