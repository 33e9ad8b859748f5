"""The base class of results that are a page of text rather than a table."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from rich.console import RenderableType

from basketry.errors import ErrorCode, OutputError
from basketry.output import pages, terminal
from basketry.output.sections import Section
from basketry.runtime.atomic_files import open_atomic


class PageResult(ABC):
    """A list of sections that renders in a terminal, in a notebook and as a file."""

    _title: ClassVar[str]

    @abstractmethod
    def _build_sections(self) -> list[Section]: ...

    @abstractmethod
    def _get_input_paths(self) -> tuple[Path, ...]:
        """Return the files that the page was computed from. It must never overwrite them."""

    def to_markdown(self) -> str:
        """Render the page as Markdown.

        Returns:
            The text, with every label escaped.

        Example:
            >>> solution = bk.explain("examples/textbook.csv", min_support=0.5, min_confidence=0.8)
            >>> solution.to_markdown().splitlines()[0]
            '## The baskets and the threshold'
        """
        return pages.render_markdown(self._build_sections())

    def write(self, path: str | Path) -> None:
        """Write the page to a file atomically: a failure leaves an existing file unchanged.

        Args:
            path: A .md, .html or .txt file.

        Raises:
            OutputError: The extension is unknown, or `path` is an input or cannot be written.

        Example:
            >>> solution = bk.explain("examples/textbook.csv", min_support=0.5, min_confidence=0.8)
            >>> solution.write("solution.md")
        """
        renderers: dict[str, Callable[[], str]] = {
            ".md": self.to_markdown,
            ".html": lambda: pages.render_html_page(self._title, self._build_sections()),
            ".txt": lambda: terminal.render_text(self.__rich__(), terminal.DEFAULT_WIDTH),
        }
        if (render := renderers.get(Path(path).suffix.lower())) is None:
            raise OutputError(
                f"The extension of {path} is not a known format. Use .md, .html or .txt.",
                code=ErrorCode.UNSUPPORTED_FORMAT,
            )
        with open_atomic(Path(path), self._get_input_paths()) as file:
            file.write(f"{render()}\n".encode())

    def __rich__(self) -> RenderableType:
        return pages.render_terminal(self._build_sections())

    def __repr__(self) -> str:
        return terminal.render_text(self.__rich__())

    def _repr_html_(self) -> str:
        return pages.render_html(self._build_sections())
