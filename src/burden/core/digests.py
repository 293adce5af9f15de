"""Digests: `sha256:` and 64 lowercase hex digits."""

import hashlib
import re
from typing import Any, BinaryIO

from burden.core.errors import InputError

DIGEST_PATTERN = r"sha256:[0-9a-f]{64}"


def digest_bytes(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def digest_stream(stream: BinaryIO) -> str:
    hasher = hashlib.sha256()
    while chunk := stream.read(1 << 20):
        hasher.update(chunk)
    return "sha256:" + hasher.hexdigest()


def digest_document(value: Any) -> str:
    """Over the RFC 8785 form, so layout and key order make no difference."""
    import rfc8785

    return digest_bytes(rfc8785.dumps(value))


def digest_in(text: str) -> str | None:
    """A digest as people paste it: with or without its prefix, in either case."""
    digest = "sha256:" + text.lower().removeprefix("sha256:")
    return digest if re.fullmatch(DIGEST_PATTERN, digest) else None


def parse_digest(text: str, flag: str) -> str:
    if (digest := digest_in(text.strip())) is None:
        raise InputError("USAGE", f"{flag} takes a SHA-256 digest: 64 hex digits, with or without `sha256:`.")
    return digest
