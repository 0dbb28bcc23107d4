"""The usual Python reader of each format, as a function from a file to its text."""

import email
import email.policy
import mailbox
from collections.abc import Callable
from email.message import EmailMessage
from pathlib import Path
from typing import Any

import docx
import lxml.etree
import lxml.html
import openpyxl
import pypdf
from warcio.archiveiterator import ArchiveIterator


def of_html(page: bytes | str) -> str:
    tree = lxml.html.document_fromstring(page)
    lxml.etree.strip_elements(tree, "script", "style", lxml.etree.Comment, with_tail=False)
    return " ".join(tree.itertext())


def of_message(stored: bytes) -> str:
    message = email.message_from_bytes(stored, policy=email.policy.default)
    body = message.get_body(("plain", "html"))
    text = body.get_content() if isinstance(body, EmailMessage) else ""
    is_html = body is not None and body.get_content_subtype() == "html"
    return f"{message['subject'] or ''}\n{of_html(text) if is_html else text}"


def of_mailbox(path: Path) -> str:
    box = mailbox.mbox(path)
    return "\n".join(of_message(box.get_bytes(key)) for key in box.iterkeys())


def of_word(path: Path) -> str:
    def texts(part: Any) -> list[str]:
        # A merged cell is listed once for each place that it covers.
        cells = {cell._tc: cell for it in part.tables for row in it.rows for cell in row.cells}
        return [it.text for it in part.paragraphs] + [cell.text for cell in cells.values()]

    return "\n".join(texts(docx.Document(str(path))))


def of_workbook(path: Path) -> str:
    sheet = openpyxl.load_workbook(path, read_only=True, data_only=True).worksheets[0]
    rows = sheet.iter_rows(values_only=True)
    return "\n".join(str(cell) for row in rows for cell in row if cell is not None)


def of_crawl(path: Path) -> str:
    with path.open("rb") as file:
        pages = (it for it in ArchiveIterator(file) if it.rec_type in ("response", "resource"))
        return "\n".join(of_html(page.content_stream().read()) for page in pages)


PEERS: dict[str, tuple[str, Callable[[Path], str]]] = {
    "html": ("lxml", lambda path: of_html(path.read_bytes())),
    "eml": ("`email`", lambda path: of_message(path.read_bytes())),
    "mbox": ("`mailbox`", of_mailbox),
    "docx": ("python-docx", of_word),
    "pdf": (
        "pypdf",
        lambda path: "\f".join(it.extract_text() for it in pypdf.PdfReader(path).pages),
    ),
    "xlsx": ("openpyxl", of_workbook),
    "warc": ("warcio and lxml", of_crawl),
}
"""By extension."""
