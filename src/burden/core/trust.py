"""PEM keys, and signatures in DSSE envelopes. Slow to load: import it late.

An envelope opens only if one of its signatures verifies under the trusted key. Its `keyid` is a hint
that anyone can write, and is never read.
"""

import base64
import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa

from burden.core.documents import Document
from burden.core.errors import InputError
from burden.core.files import read_bytes
from burden.core.typed import OpenModel, convert

PASSPHRASE_VARIABLE = "BURDEN_KEY_PASSPHRASE"
_MINIMUM_RSA_BITS = 2048
_CURVE_HASHES: dict[str, hashes.HashAlgorithm] = {
    "secp256r1": hashes.SHA256(),
    "secp384r1": hashes.SHA384(),
    "secp521r1": hashes.SHA512(),
}

PublicKey: TypeAlias = ed25519.Ed25519PublicKey | ec.EllipticCurvePublicKey | rsa.RSAPublicKey
PrivateKey: TypeAlias = ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey


class Signature(OpenModel):
    sig: str


class Envelope(OpenModel):
    payload: str
    payload_type: str
    signatures: list[Signature]


def read_public_key(path: Path) -> PublicKey:
    try:
        key = serialization.load_pem_public_key(read_bytes(path))
    except (ValueError, UnsupportedAlgorithm):
        message = "This is not a PEM public key. Make one with `openssl pkey -in PRIVATE.pem -pubout`."
        raise InputError("KEY-INVALID", message, path) from None
    if not isinstance(key, PublicKey) or not _is_strong(key):
        raise _unsupported(path)
    return key


def read_private_key(path: Path) -> PrivateKey:
    data = read_bytes(path)
    encrypted = b"ENCRYPTED PRIVATE KEY-----" in data or b"Proc-Type: 4,ENCRYPTED" in data
    passphrase = os.fsencode(os.environ.get(PASSPHRASE_VARIABLE, "")) if encrypted else None
    try:
        key = serialization.load_pem_private_key(data, passphrase)
    except (TypeError, ValueError, UnsupportedAlgorithm):
        message = (
            f"This key is encrypted, and {PASSPHRASE_VARIABLE} does not hold its passphrase. Set it."
            if encrypted
            else "This is not a PEM private key. Make one with `openssl genpkey -algorithm ed25519`."
        )
        raise InputError("KEY-INVALID", message, path) from None
    if not isinstance(key, PrivateKey) or not _is_strong(key.public_key()):
        raise _unsupported(path)
    return key


def sign_envelope(payload_type: str, payload: bytes, key: PrivateKey) -> dict[str, Any]:
    public = key.public_key()
    signatures = [key.sign(_signed_bytes(payload_type, payload), *scheme) for scheme in _schemes(public)]
    der = public.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return {
        "payload": base64.b64encode(payload).decode(),
        "payloadType": payload_type,
        "signatures": [
            {"keyid": hashlib.sha256(der).hexdigest(), "sig": base64.b64encode(signature).decode()}
            for signature in signatures
        ],
    }


def verify_envelope(document: Document, payload_type: str, key: PublicKey) -> bytes:
    """The payload that `key` signed. Raises InputError for anything else."""
    envelope = convert(document, Envelope)
    payload = _base64(envelope.payload, document)
    signed = _signed_bytes(envelope.payload_type, payload)
    if not any(_verifies(key, _base64(entry.sig, document), signed) for entry in envelope.signatures):
        raise InputError("DOCUMENT-INVALID", "It has no signature by the trusted key.", document.path)
    if envelope.payload_type != payload_type:
        message = f"Its payload type is `{envelope.payload_type}`, not `{payload_type}`."
        raise InputError("DOCUMENT-INVALID", message, document.path)
    return payload


def _signed_bytes(payload_type: str, payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def _base64(text: str, document: Document) -> bytes:
    """DSSE allows both alphabets."""
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise InputError("DOCUMENT-INVALID", "A payload or signature is not base64.", document.path) from None


def _verifies(key: PublicKey, signature: bytes, signed: bytes) -> bool:
    for scheme in _schemes(key):
        with suppress(InvalidSignature):
            key.verify(signature, signed, *scheme)
            return True
    return False


def _schemes(key: PublicKey) -> list[tuple[Any, ...]]:
    """The key alone picks them, so an envelope cannot ask for a weaker one.

    Each signs. The first is cosign's default, and the last is all that Burden 0.1.0 verifies.
    """
    sha256 = hashes.SHA256()
    if isinstance(key, ec.EllipticCurvePublicKey):
        own = _CURVE_HASHES[key.curve.name]
        return [(ec.ECDSA(one),) for one in ([own] if own.name == sha256.name else [sha256, own])]
    if isinstance(key, rsa.RSAPublicKey):
        pss = padding.PSS(padding.MGF1(sha256), padding.PSS.DIGEST_LENGTH)
        return [(padding.PKCS1v15(), sha256), (pss, sha256)]
    return [()]


def _is_strong(key: PublicKey) -> bool:
    if isinstance(key, ec.EllipticCurvePublicKey):
        return key.curve.name in _CURVE_HASHES
    return not isinstance(key, rsa.RSAPublicKey) or key.key_size >= _MINIMUM_RSA_BITS


def _unsupported(path: Path) -> InputError:
    kinds = f"Ed25519, ECDSA on P-256, P-384 or P-521, or RSA of {_MINIMUM_RSA_BITS} bits or more"
    return InputError("KEY-INVALID", f"This kind of key is not accepted. Use {kinds}.", path)
