import base64
import json
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, padding, rsa
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from burden.core.digests import digest_bytes
from burden.core.documents import Document
from burden.core.errors import InputError
from burden.core.status import Status
from burden.core.trust import PASSPHRASE_VARIABLE, read_private_key, sign_envelope, verify_envelope
from burden.skill.attestation import PAYLOAD_TYPE, Anchor, attestation_bytes, judge_anchor, read_anchor

GOLDEN = Path(__file__).parents[1] / "golden"
ROOT = digest_bytes(b"evidence")
OTHER_ROOT = digest_bytes(b"other")
PLAIN = (GOLDEN / "attestation.json").read_bytes()
SIGNED = (GOLDEN / "attestation-signed.json").read_bytes()
STATEMENT = json.loads(base64.b64decode(json.loads(SIGNED)["payload"]))
TEST_KEY = ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32))
PRIVATE, PUBLIC, BUNDLE = Path("private.pem"), Path("public.pem"), Path("bundle")
PASSED = (Status.PASS, [])


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(PASSPHRASE_VARIABLE, raising=False)
    (BUNDLE / "assets").mkdir(parents=True)
    write_keys(TEST_KEY)


def write_keys(key, passphrase=None):
    pem = serialization.Encoding.PEM
    lock = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    PRIVATE.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, lock))
    PUBLIC.write_bytes(key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo))


def judge(content, digest=None, key=None, path="release.json"):
    Path(path).write_bytes(content)
    return judge_anchor(read_anchor(Path(path), digest, key, BUNDLE), ROOT)


def assert_invalid(verdict, words):
    status, (finding,) = verdict
    assert (status, finding.code, finding.severity) == (Status.FAIL, "ATTESTATION-INVALID", "error")
    assert finding.path.endswith("release.json")
    assert words in finding.message


def test_both_forms_are_their_golden_files_and_hold():
    assert attestation_bytes("tally", ROOT, None) == PLAIN
    assert attestation_bytes("tally", ROOT, PRIVATE) == SIGNED
    assert judge(PLAIN, digest_bytes(PLAIN)) == PASSED
    assert judge(PLAIN, digest_bytes(PLAIN).removeprefix("sha256:"), path="bundle/../bundle.json") == PASSED
    assert judge(SIGNED, key=PUBLIC) == PASSED
    assert judge(SIGNED, digest_bytes(SIGNED), PUBLIC) == PASSED


def test_a_byte_order_mark_and_crlf_hold_under_their_own_digest():
    saved = b"\xef\xbb\xbf" + PLAIN.replace(b"\n", b"\r\n")
    assert judge(saved, digest_bytes(saved)) == PASSED
    assert_invalid(judge(saved, digest_bytes(PLAIN)), "trusted digest")


def test_no_attestation_is_not_tested():
    status, (finding,) = judge_anchor(read_anchor(None, ROOT, None, BUNDLE), ROOT)
    assert (status, finding.code) == (Status.NOT_TESTED, "ATTESTATION-MISSING")


def test_a_pin_is_needed_and_every_pin_must_agree():
    assert_invalid(judge(PLAIN), "Anyone could")
    assert_invalid(judge(SIGNED), "Anyone could")
    assert_invalid(judge(SIGNED, OTHER_ROOT, PUBLIC), "trusted digest")
    assert_invalid(judge(SIGNED, digest_bytes(SIGNED)), "--trusted-key")
    assert_invalid(judge(PLAIN, digest_bytes(PLAIN), PUBLIC), "not signed")


@pytest.mark.parametrize("folder", ["bundle", "other/../bundle", "link", "link/.."])
def test_inside_the_bundle_is_invalid(folder):
    Path("other").mkdir()
    Path("link").symlink_to("bundle/assets")
    assert_invalid(judge(PLAIN, digest_bytes(PLAIN), path=f"{folder}/release.json"), "inside the bundle")


def test_a_link_is_invalid():
    Path("release.json").symlink_to("real.json")
    assert_invalid(judge(PLAIN, digest_bytes(PLAIN)), "link")


def test_a_file_that_is_not_there_is_invalid():
    assert_invalid(judge_anchor(read_anchor(Path("release.json"), ROOT, None, BUNDLE), ROOT), "No such file")


def test_a_trusted_key_inside_the_bundle_is_invalid():
    inside = PUBLIC.rename(BUNDLE / PUBLIC)
    PUBLIC.symlink_to(inside)
    for key in (inside, PUBLIC):
        assert_invalid(judge(SIGNED, key=key), "key lies inside")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (PLAIN[:-3], "not valid JSON"),
        (b"[]", "mapping"),
        (b"\xff", "UTF-8"),
        (PLAIN.replace(b"{", b'{"evidenceRoot": "",'), "twice"),
        (PLAIN.replace(ROOT.encode(), OTHER_ROOT.encode()), OTHER_ROOT),
        (PLAIN.replace(b": 1,", b": 2,"), "Upgrade"),
        (PLAIN.replace(b": 1,", b": true,"), "number 1"),
    ],
)
def test_a_pinned_but_wrong_attestation_is_invalid(content, words):
    assert_invalid(judge(content, digest_bytes(content)), words)


@pytest.mark.parametrize(
    "make",
    [
        ed25519.Ed25519PrivateKey.generate,
        lambda: ec.generate_private_key(ec.SECP256R1()),
        lambda: ec.generate_private_key(ec.SECP384R1()),
        lambda: rsa.generate_private_key(65537, 2048),
    ],
)
def test_each_kind_of_key_accepts_its_own_signature_only(make):
    write_keys(make())
    assert judge(attestation_bytes("tally", ROOT, PRIVATE), key=PUBLIC) == PASSED
    assert_invalid(judge(SIGNED, key=PUBLIC), "no signature by the trusted key")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"signatures": []}, "no signature"),
        ({"payload": "e30="}, "no signature"),
        ({"payloadType": "text/plain"}, "no signature"),
        ({"payload": "é!"}, "base64"),
    ],
)
def test_an_edited_envelope_is_invalid(keys, words):
    assert_invalid(judge(json.dumps(json.loads(SIGNED) | keys).encode(), key=PUBLIC), words)


def test_other_signers_envelopes_hold():
    envelope = json.loads(SIGNED)
    url_safe = base64.urlsafe_b64encode(base64.b64decode(envelope["signatures"][0]["sig"])).decode()
    envelope["signatures"] = [{"keyid": "someone else", "sig": "AAAA"}, {"sig": url_safe.rstrip("=")}]
    assert judge(json.dumps(envelope).encode(), key=PUBLIC) == PASSED


@pytest.mark.parametrize(
    ("payload_type", "keys", "words"),
    [
        ("application/json", {}, "payload type"),
        (PAYLOAD_TYPE, {"_type": "other"}, "/_type"),
        (PAYLOAD_TYPE, {"predicateType": "https://slsa.dev/provenance/v1"}, "/predicateType"),
        (PAYLOAD_TYPE, {"subject": []}, "/subject"),
        (PAYLOAD_TYPE, {"predicate": {"attestationVersion": True, "evidenceRoot": ROOT}}, "number 1"),
    ],
)
def test_the_trusted_keys_word_on_something_else_is_invalid(payload_type, keys, words):
    envelope = sign_envelope(payload_type, json.dumps(STATEMENT | keys).encode(), TEST_KEY)
    assert_invalid(judge(json.dumps(envelope).encode(), key=PUBLIC), words)


def test_a_signature_for_another_root_is_invalid():
    assert_invalid(judge(attestation_bytes("tally", OTHER_ROOT, PRIVATE), key=PUBLIC), OTHER_ROOT)


def test_an_encrypted_key_needs_its_passphrase(monkeypatch):
    write_keys(TEST_KEY, b"right")
    for passphrase in ("", "wrong"):
        monkeypatch.setenv(PASSPHRASE_VARIABLE, passphrase)
        with pytest.raises(InputError, match=PASSPHRASE_VARIABLE):
            read_private_key(PRIVATE)
    monkeypatch.setenv(PASSPHRASE_VARIABLE, "right")
    assert attestation_bytes("tally", ROOT, PRIVATE) == SIGNED


def test_the_wrong_half_of_a_key_is_named():
    with pytest.raises(InputError, match="not a PEM private key"):
        read_private_key(PUBLIC)
    with pytest.raises(InputError, match="not a PEM public key"):
        judge(SIGNED, key=PRIVATE)


@pytest.mark.parametrize(
    "make", [ed448.Ed448PrivateKey.generate, lambda: rsa.generate_private_key(65537, 1024)]
)
def test_other_kinds_of_key_are_refused(make):
    write_keys(make())
    with pytest.raises(InputError, match="not accepted"):
        read_private_key(PRIVATE)
    with pytest.raises(InputError, match="not accepted"):
        judge(SIGNED, key=PUBLIC)


@pytest.mark.parametrize("kind", ["rsa", "p384"])
def test_one_signature_is_of_cosigns_default_kind_and_either_alone_verifies(kind):
    sha256 = hashes.SHA256()
    if kind == "rsa":
        key = rsa.generate_private_key(65537, 2048)
        schemes = [(padding.PKCS1v15(), sha256), (padding.PSS(padding.MGF1(sha256), 32), sha256)]
    else:
        key = ec.generate_private_key(ec.SECP384R1())
        schemes = [(ec.ECDSA(sha256),), (ec.ECDSA(hashes.SHA384()),)]
    envelope = sign_envelope("t", b"hi", key)
    for signature, scheme in zip(envelope["signatures"], schemes, strict=True):
        key.public_key().verify(base64.b64decode(signature["sig"]), b"DSSEv1 1 t 2 hi", *scheme)
        assert (
            verify_envelope(Document(envelope | {"signatures": [signature]}, "a"), "t", key.public_key())
            == b"hi"
        )


def test_a_signed_statement_about_another_subject_is_invalid():
    golden = json.loads((GOLDEN / "attestation-signed.json").read_text())
    statement, key = json.loads(base64.b64decode(golden["payload"])), Ed25519PrivateKey.generate()

    def status():
        content = json.dumps(sign_envelope(PAYLOAD_TYPE, json.dumps(statement).encode(), key)).encode()
        anchor = Anchor("release.json", content, trusted_key=key.public_key())
        return judge_anchor(anchor, statement["predicate"]["evidenceRoot"])[0]

    assert status() is Status.PASS
    statement["subject"][0]["digest"]["sha256"] = "0" * 64
    assert status() is Status.FAIL


def test_an_attestation_that_is_a_bare_number_is_invalid():
    assert judge_anchor(Anchor("release.json", b"1", digest_bytes(b"1")), digest_bytes(b""))[0] is Status.FAIL
