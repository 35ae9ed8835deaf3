"""How the text in a user's file is encoded."""

import charset_normalizer

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def encoding_of(data: bytes) -> str | None:
    """The first of UTF-8, UTF-16 or UTF-32 with its mark, and Windows-1252 that fits `data`."""
    # Numbers with a few names are no prose, so the library must not judge how well they read.
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=9, cp_isolation=_ENCODINGS
    ).best()
    return None if match is None else match.encoding.replace("utf_8", "utf_8_sig")
