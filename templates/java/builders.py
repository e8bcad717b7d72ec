"""Java's builders of text, digests and encodings."""

from __future__ import annotations

import base64
import hashlib
import re
from collections import deque
from urllib.parse import quote_plus, unquote_plus


class StringBuilder:
    def __init__(self, start: str = "") -> None:
        self.pieces, self.length = [start], len(start)

    def __str__(self) -> str:
        self.pieces = ["".join(self.pieces)]
        return self.pieces[0]

    def __len__(self) -> int:
        return self.length

    def append(self, piece: str) -> StringBuilder:
        self.pieces.append(piece)
        self.length += len(piece)
        return self

    def replace(self, start: int, end: int, piece: str) -> StringBuilder:
        if not 0 <= start <= min(end, self.length):
            raise IndexError(f"no text from {start} to {end} in {self.length}")
        whole = str(self)
        self.pieces, self.length = [], 0
        return self.append(whole[:start] + piece + whole[end:])

    def replace_one(self, at: int, piece: str) -> StringBuilder:
        if at >= self.length:
            raise IndexError(f"no character {at} in {self.length}")
        return self.replace(at, at + 1, piece)

    def insert(self, at: int, piece: str) -> StringBuilder:
        return self.replace(at, at, piece)

    def reverse(self) -> StringBuilder:
        return self.replace(0, self.length, str(self)[::-1])

    def set_length(self, length: int) -> None:
        self.replace(
            min(length, self.length), self.length, "\0" * (length - self.length)
        )


def tokens(whole: str, separators: str) -> deque[str]:
    """A StringTokenizer."""
    return deque(re.findall(f"[^{re.escape(separators)}]+", whole))


class MessageDigest:
    def __init__(self, algorithm: str) -> None:
        self.name = re.sub(r"^sha$", "sha1", algorithm.lower().replace("sha-", "sha"))
        self.reset()

    def reset(self) -> None:
        self.state = hashlib.new(self.name.replace("-", "_"))

    def update(self, data: bytes) -> None:
        self.state.update(data)

    def digest(self, data: bytes = b"") -> bytes:
        self.update(data)
        done = self.state.digest()
        self.reset()
        return done


class Base64:
    def __init__(self, last_digits: bytes = b"+/") -> None:
        self.last_digits = last_digits

    def encode(self, data: bytes) -> bytes:
        return base64.b64encode(data, self.last_digits)

    def decode(self, data: bytes) -> bytes:
        padded = bytes(data) + b"=" * (-len(data) % 4)
        return base64.b64decode(padded, self.last_digits, validate=True)


def url_encoded(plain: str, encoding: str) -> str:
    return quote_plus(plain, "*", encoding, "replace").replace("~", "%7E")


def url_decoded(encoded: str, encoding: str) -> str:
    return unquote_plus(encoded, encoding)


def digit_value(character: str, base: int) -> int:
    try:
        return int(character, base)
    except ValueError:
        return -1
