"""How large a tensor file may be. Each limit is checked before the memory is taken."""

from gradview.core.errors import InputError
from gradview.core.wording import bytes_text

MAX_FILE_BYTES = 2**30
MAX_TEXT_BYTES = 2**26
MAX_TEXT_ROWS = 2**21
MAX_IMAGE_PIXELS = 2**26
MAX_ARCHIVE_MEMBERS = 10_000


def require_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{what} is too large: {size:,} bytes, past the limit of {bytes_text(limit)}"
        )
