"""An encrypted backup: MAGIC, a salt, and then the zip as one Cobblestone-128 message."""

import io
import secrets
from collections.abc import Buffer
from typing import IO

from cryptography.cobblestone import Cobblestone128Decryptor, Cobblestone128Encryptor
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from graph.state.store import CHUNK

MAGIC = b"flockgraph encrypted backup 1\n"
SALT_BYTES = 16


class EncryptingWriter(io.RawIOBase):
    """Encrypts what is written to it into `file`, which is whole once this is closed."""

    def __init__(self, file: IO[bytes], passphrase: str) -> None:
        salt = secrets.token_bytes(SALT_BYTES)
        self._file, self._cipher = file, Cobblestone128Encryptor(_key(passphrase, salt), MAGIC)
        file.write(MAGIC + salt)

    def write(self, data: Buffer) -> int:
        view = memoryview(data)
        self._file.write(self._cipher.update(view))
        return view.nbytes

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._file.write(self._cipher.finalize())


def is_encrypted(file: IO[bytes]) -> bool:
    """Whether the file starts with MAGIC. Leaves its position where `decrypt` goes on."""
    return file.read(len(MAGIC)) == MAGIC


def decrypt(file: IO[bytes], passphrase: str, out: IO[bytes]) -> None:
    """Decrypt into `out`. Raises `InvalidTag` for a wrong passphrase or a damaged file."""
    salt = file.read(SALT_BYTES).ljust(SALT_BYTES)
    cipher = Cobblestone128Decryptor(_key(passphrase, salt), MAGIC)
    while chunk := file.read(CHUNK):
        out.write(cipher.update(chunk))
    out.write(cipher.finalize())


def _key(passphrase: str, salt: bytes) -> bytes:
    # RFC 9106's choice for machines with little memory: 64 MiB and three passes.
    argon = Argon2id(salt=salt, length=16, iterations=3, lanes=4, memory_cost=2**16)
    return argon.derive(passphrase.encode(errors="surrogateescape"))
