"""Each limit, in a real process that may take 1 GB of memory."""

import json
import resource
import struct
import subprocess
import sys
import tarfile
import zipfile

import pytest
from hardening import scenes

from burden.core import limits
from burden.core.errors import InputError
from burden.core.limits import BUNDLE_BYTES, BUNDLE_FILES, DOCUMENT_BYTES, MIB, NESTING

from support.skills import write_skill

if sys.version_info >= (3, 14):
    import zipfile as zstd_zipfile
else:
    from backports.zstd import zipfile as zstd_zipfile

CAP = 10**9
GRADE = "plan grade {} --context context.yaml"
DERIVE = "scorecard derive {} --protocol protocol.json -o card.json"
CONTEXT = "plan context --goal {} -o new.yaml"
INSTALL = "skill install {} --to skills"
COMPARE = "cohort compare {0} {0}"


READ_TAR = """\
import sys
from burden.capture.snapshots import Snapshot
from burden.core.errors import InputError
try:
    Snapshot.read_tar(open("a.tar", "rb"), "a.tar")
except InputError as error:
    print("error", error.code, error, file=sys.stderr)
    sys.exit(2)
"""


def refusal(*words):
    done = subprocess.run(
        [sys.executable, *words],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return " ".join(done.stderr.split())


def capped(line):
    return refusal("-m", "burden", *line.split())


def sparse(path, size=4 * BUNDLE_BYTES, head=b"", tail=b""):
    with path.open("wb") as stream:
        stream.write(head)
        stream.truncate(size)
        stream.seek(size)
        stream.write(tail)


def text(content):
    return lambda path: path.write_text(content)


def repeated(head, item, times, tail):
    return lambda path: path.write_text(head + item * times + tail)


def aliases(leaf):
    rows = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    return text("\n".join([f"a0: &a0 {leaf}", *rows]))


def long_line(path):
    sparse(path, DOCUMENT_BYTES + MIB, head=b'{"type": "thread.started"}\n{"a": "')


def huge_directory(path):
    size = 3 * BUNDLE_BYTES
    sparse(path, size, b"PK\3\4", struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 9, 9, size, 0, 0))


def zip_of(names):
    def write(path):
        with zipfile.ZipFile(path, "w") as archive:
            for name in ("SKILL.md", *names):
                archive.writestr(name, "")

    return write


def bomb(path, claimed=2 * BUNDLE_BYTES, size=MIB):
    """Its header claims one size, and it holds another."""
    method = zstd_zipfile.ZIP_ZSTANDARD if path.suffix == ".eval" else zstd_zipfile.ZIP_DEFLATED
    with zstd_zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        with archive.open("header.json", "w") as member:
            for _ in range(size // MIB):
                member.write(bytes(MIB))
        archive.getinfo("header.json").file_size = claimed


def bundle(fill):
    return lambda path: fill(write_skill(path.parent, path.name))


def many_files(root):
    for number in range(BUNDLE_FILES):
        (root / str(number)).hardlink_to(root / "SKILL.md")


def tar_with(kind, size):
    def write(path):
        member = tarfile.TarInfo("a")
        member.type, member.size = kind, size
        sparse(path, size + 10_240, member.tobuf(tarfile.GNU_FORMAT))

    return write


DEEP = "[" * 100_000 + "]" * 100_000
PAST = {
    "json size": (GRADE, "a.json", sparse, "64 MiB for a document"),
    "table size": (COMPARE, "a.csv", sparse, "64 MiB for a document"),
    "json nesting": (GRADE, "a.json", text(DEEP), "100 levels"),
    "yaml nesting": (GRADE, "a.yaml", text(DEEP), "100 levels"),
    "line nesting": (DERIVE, "a.jsonl", text(f'{{"a": {DEEP}}}\n'), "100 levels"),
    "log nesting": (
        COMPARE,
        "a.json",
        text(f'{{"resolved": ["a"], "a": {"[" * 200 + "]" * 200}}}'),
        "100 levels",
    ),
    "aliases of text": (GRADE, "a.yaml", aliases("x" * 10_000), "64 MiB for a document"),
    "aliases of nothing": (GRADE, "a.yaml", aliases("[]"), "1,000,000 keys and values"),
    "json values": (GRADE, "a.json", repeated("[", "{},", 20 * MIB, "0]"), "4,000,000 keys and values"),
    "line values": (DERIVE, "a.jsonl", repeated('{"a": [', "{},", 20 * MIB, "0]}\n"), "4,000,000 keys"),
    "log values": (COMPARE, "a.json", repeated('{"a": [', "{},", 20 * MIB, "0]}"), "4,000,000 keys"),
    "yaml values": (GRADE, "a.yaml", repeated("", "- a\n", 4 * MIB, ""), "1,000,000 keys and values"),
    "goal": (CONTEXT, "a.md", repeated("", "*a* ", 15 * MIB, ""), "2,000,000 characters"),
    "line size": (DERIVE, "a.jsonl", long_line, "64 MiB for a line"),
    "folder nesting": (
        INSTALL,
        "a",
        bundle(lambda root: (root / ("d/" * (NESTING + 1))).mkdir(parents=True)),
        "100 levels",
    ),
    "folder files": (INSTALL, "a", bundle(many_files), "20,000 files"),
    "folder bytes": (INSTALL, "a", bundle(lambda root: sparse(root / "big")), "1 GiB"),
    "zip nesting": (INSTALL, "a.skill", zip_of(["d/" * (NESTING + 1) + "a"]), "100 levels"),
    "zip files": (INSTALL, "a.skill", zip_of(map(str, range(BUNDLE_FILES))), "20,000 files"),
    "zip bomb": (INSTALL, "a.skill", bomb, "1 GiB"),
    "zip directory": (INSTALL, "a.skill", huge_directory, "16 MiB for an archive's list"),
    "eval bomb": (COMPARE, "a.eval", bomb, "64 MiB for a document"),
    "eval directory": (COMPARE, "a.eval", huge_directory, "16 MiB for an archive's list"),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenes.plan()
    scenes.transcript()
    yield tmp_path
    for large in tmp_path.glob("a.*"):
        large.unlink()


@pytest.mark.parametrize("name", PAST)
def test_input_past_a_limit_is_refused(folder, name):
    command, file, write, limit = PAST[name]
    write(folder / file)
    error = capped(command.format(file))
    assert error.startswith(f"error LIMIT-EXCEEDED {file}")
    assert limit in error


def test_an_inspect_archive_that_understates_its_size_is_refused(folder):
    bomb(folder / "a.eval", claimed=10, size=BUNDLE_BYTES)
    assert capped(COMPARE.format("a.eval")).startswith("error SOURCE-INVALID")


@pytest.mark.parametrize(
    ("write", "limit"),
    [
        (tar_with(tarfile.REGTYPE, BUNDLE_BYTES + 512), "1 GiB"),
        (tar_with(tarfile.XHDTYPE, BUNDLE_BYTES), "16 MiB for an archive's list"),
        (tar_with(tarfile.REGTYPE, BUNDLE_BYTES - 512), "more memory than is free"),
    ],
    ids=["files", "header", "just under"],
)
def test_a_huge_unit_archive_is_refused(folder, write, limit):
    """The reader alone: a command would first take the digest of every byte."""
    write(folder / "a.tar")
    error = refusal("-c", READ_TAR)
    assert error.startswith("error LIMIT-EXCEEDED a.tar")
    assert limit in error


UNDER = {
    "json text": (GRADE, "a.json", repeated('{"a": "', "x", DOCUMENT_BYTES - 20, '"}')),
    "json text full of commas": (GRADE, "a.json", repeated('{"a": "\\"', ",", DOCUMENT_BYTES - 20, '"}')),
    "json values": (GRADE, "a.json", repeated("[", '{"a":{}},', limits.JSON_VALUES // 4 - 1, "0]")),
    "yaml values": (GRADE, "a.yaml", repeated("", "- a\n", limits.YAML_VALUES - 1, "")),
    "line": (DERIVE, "a.jsonl", repeated('{"a": "😀', "x", DOCUMENT_BYTES - 20, '"}\n')),
}


@pytest.mark.parametrize("name", UNDER)
def test_input_just_under_a_limit_is_read(folder, name):
    command, file, write = UNDER[name]
    write(folder / file)
    assert capped(command.format(file)).startswith("error DOCUMENT-INVALID")


def test_marks_inside_strings_are_not_values(monkeypatch):
    monkeypatch.setattr(limits, "JSON_VALUES", 3)
    limits.check_json_values(json.dumps(["\\", '",,,,', "[{:,"]).encode(), "a.json")
    with pytest.raises(InputError, match="3 keys and values"):
        limits.check_json_values(json.dumps(["\\", 1, 2, "\\"]).encode(), "a.json")
