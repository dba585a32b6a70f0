"""Opening the user's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bs4.dammit import UnicodeDammit

from iuq_core.errors import InputError
from iuq_pipeline.limits import FILE_BYTES, Limit
from iuq_pipeline.wording import offer

ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
"""Those of a file with no byte-order mark, in the order in which they are tried."""


def require_file(path: Path, limit: Limit = FILE_BYTES) -> None:
    """Refuse a file that is missing, unreadable or too large."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder, and a file is needed.")
        if not path.is_file():
            others = [each.name for each in path.parent.glob(f"*{path.suffix}")]
            raise InputError(f"{path} does not exist. {offer(path.name, others) if others else 'Check the path.'}")
        limit.enforce(path.stat().st_size, str(path))
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: Path, limit: Limit = FILE_BYTES) -> str:
    """A text file's content, without a byte-order mark and with \\n ending each line."""
    require_file(path, limit)
    content = path.read_bytes()
    text = (content and UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup) or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def opened_as(kind: str, path: Path) -> Iterator[None]:
    """Turn a library's complaint about a damaged file, which may be of any type, into an `InputError`."""
    require_file(path)
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{path} cannot be read as {kind}: {str(error)[:200].rstrip('.')}. Is it damaged, or of another format?"
        ) from None
