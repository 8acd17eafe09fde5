"""The seal: two lines of text after the end of the HDF5 data, which netCDF readers ignore.

HDF5 keeps no checksum of text, and can hang or crash on a damaged heap. So the first line holds a
SHA-256 of all that precedes it, checked before the library sees a byte. It also holds a card that
describes the store, so that an index need read nothing else. The second line checks the first.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, BinaryIO

from cohortfit._base.errors import StoreError

SIGNATURE = b"\x89HDF\r\n\x1a\n"
# Where each version of the HDF5 superblock keeps the address of the end of the data.
END_ADDRESS = {0: 40, 1: 44, 2: 28, 3: 28}
MAX_SEAL_BYTES = 2**26


def add_seal(path: Path, card: dict[str, Any]) -> None:
    with path.open("r+b") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        file.write(_signed(json.dumps({"sha256": digest, "card": card}).encode()))


def read_card(path: Path) -> dict[str, Any] | None:
    """What the seal says of the store, or None if another program has rewritten the file."""
    with _opened(path) as file:
        return _read_seal(file, path)[1].get("card")


def checked_bytes(path: Path) -> tuple[bytes, bool]:
    """The netCDF data, and whether a seal vouches for them."""
    with _opened(path) as file:
        end, seal = _read_seal(file, path)
        file.seek(0)
        data = file.read(end)
    if seal and hashlib.sha256(data).hexdigest() != seal.get("sha256"):
        raise damaged(path, "its contents do not match their checksum")
    return data, bool(seal)


def damaged(path: Path, reason: object) -> StoreError:
    return StoreError(f"The store {path} is damaged: {reason}. Restore it, or make it again.")


def _opened(path: Path) -> BinaryIO:
    if path.exists() and not path.is_file():
        what = "a folder" if path.is_dir() else "not a regular file"
        raise StoreError(f"Cannot read {path}: it is {what}, and a store is one .nc file.")
    return path.open("rb")


def _read_seal(file: BinaryIO, path: Path) -> tuple[int, dict[str, Any]]:
    head, size = file.read(52), os.fstat(file.fileno()).st_size
    if len(head) < 52 or not head.startswith(SIGNATURE) or head[8] not in END_ADDRESS:
        raise StoreError(f"{path} is not a cohortfit store (a netCDF4 file), or is damaged.")
    end = int.from_bytes(head[END_ADDRESS[head[8]] :][:8], "little")
    if end > size:
        raise damaged(path, f"it is cut short at {size:,} bytes")
    if end == size:
        return end, {}
    file.seek(end)
    tail = file.read(MAX_SEAL_BYTES)
    line = tail.partition(b"\n")[0]
    if tail != _signed(line):
        raise damaged(path, "its checksum is cut short or altered")
    return end, json.loads(line)


def _signed(line: bytes) -> bytes:
    return b"%b\n%b\n" % (line, hashlib.sha256(line).hexdigest().encode())
