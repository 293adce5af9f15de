"""An Inspect log, as JSON or as a .eval archive. Epochs are repeats."""

import sys
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from burden.cohort.compare.model import Attempt, Request, Source
from burden.cohort.compare.read import harness
from burden.core import limits
from burden.core.archives import BoundedIndex
from burden.core.csv_table import parse_boolean
from burden.core.documents import Document
from burden.core.errors import InputError
from burden.core.files import decode, open_regular
from burden.core.typed import convert
from burden.core.written_numbers import readings

# Correct, partial, incorrect and no answer, at the values that Inspect gives them.
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}


class _Score(msgspec.Struct):
    value: Any = None


class _Usage(msgspec.Struct):
    total_cost: harness.Amount | None = None


class _Sample(msgspec.Struct):
    id: int | str
    epoch: int = 1
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    model_usage: dict[str, _Usage] | None = None
    total_time: harness.Amount | None = None
    error: Any = None
    invalidation: Any = None

    def values(self) -> dict[str, Any]:
        """A scorer that gives several values has a name for each: `scorer.key`."""
        values: dict[str, Any] = {}
        for name, score in (self.scores or {}).items():
            if isinstance(score.value, dict):
                values |= {f"{name}.{key}": value for key, value in score.value.items()}
            else:
                values[name] = score.value
        return values


class _Scorer(msgspec.Struct):
    name: str = ""
    options: Any = None


class _Eval(msgspec.Struct):
    task: str
    scorers: list[_Scorer] | None = None

    def grading(self, score: str | None) -> dict[str, str]:
        name = (score or "").partition(".")[0]
        options = [one.options or {} for one in self.scorers or () if one.name.split("/")[-1] == name]
        return harness.grading({"scorer": score} | ({"options": options} if options else {}))


class _Log(msgspec.Struct):
    eval: _Eval
    status: str = "started"
    invalidated: bool = False
    samples: list[_Sample] | None = None


def is_inspect(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("eval"), dict) and "task" in value["eval"]


def open_archive(path: Path) -> Document:
    """The log's header, with its samples' summaries. Whole samples are read only if some are invalid."""
    # Inspect compresses with Zstandard, which the standard library reads from 3.14.
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    def load(archive: zipfile.ZipFile, name: str) -> Any:
        entry = archive.getinfo(name)
        if entry.file_size > limits.DOCUMENT_BYTES:
            raise limits.document_too_large(path)
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD):
            raise zipfile.BadZipFile
        with archive.open(entry) as member:
            # In small steps: zipfile unpacks all that it reads, and only then cuts it to size.
            data = b"".join(iter(partial(member.read, 4096), b""))
        return harness.parse_log(decode(data, path), path).value

    try:
        with open_regular(path) as stream, zipfile.ZipFile(bounded := BoundedIndex(stream, path)) as archive:
            bounded.listed()
            header, samples = load(archive, "header.json"), load(archive, "summaries.json")
            if header.get("invalidated"):
                # A summary does not say whether its sample is one of them.
                members = {f"samples/{one['id']}_epoch_{one['epoch']}.json": one for one in samples}
                for name, summary in members.items():
                    summary["invalidation"] = load(archive, name).get("invalidation")
    except (
        KeyError,
        EOFError,
        OverflowError,
        RuntimeError,
        TypeError,
        AttributeError,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
        ZstdError,
    ):
        message = "This Inspect log is damaged, or its run has not ended. Copy it again once the run is over."
        raise InputError("SOURCE-INVALID", message, path) from None
    return Document({**header, "samples": samples}, str(path))


def read_inspect(document: Document, request: Request) -> Source:
    path = document.path
    harness.refuse_other_columns(request, ["success", "stratum", "cluster"], "an Inspect log", path)
    log = convert(document, _Log)
    # A sample that was queued again is written twice, and Inspect keeps the later.
    samples = {(str(sample.id), sample.epoch): sample for sample in log.samples or ()}.values()
    scorer = harness.choose_score({name for sample in samples for name in sample.values()}, request, path)
    # The log's flag means that some samples are invalid. If it does not say which, any may be.
    all_invalid = log.invalidated and all(sample.invalidation is None for sample in samples)
    metered = all(sample.model_usage for sample in samples if sample.scores and not sample.error)
    grading = log.eval.grading(scorer)
    attempts = []
    for sample in samples:
        score = _share(sample.values().get(scorer or ""), str(sample.id), path)
        crashed = score is None and bool(sample.error)
        attempts.append(
            Attempt(
                str(sample.id),
                path,
                success=0.0 if crashed else score,
                time=sample.total_time,
                cost=harness.total_of([usage.total_cost for usage in (sample.model_usage or {}).values()]),
                stratum=_metadata(sample, request.columns.get("stratum"), path),
                cluster=_metadata(sample, request.columns.get("cluster"), path),
                inputs=log.eval.task,
                grading=grading,
                crashed=crashed,
            ).left_out("the log was invalidated" if all_invalid else _fault(sample, metered=metered))
        )
    unfinished = harness.RUN_INCOMPLETE.finding(f"The log's status is `{log.status}`.", path)
    columns = {"unit": "id", "success": scorer or "scores", "time": "total_time", "cost": "total_cost"}
    return Source(attempts, columns | request.columns, [] if log.status == "success" else [unfinished])


def _fault(sample: _Sample, *, metered: bool) -> str | None:
    """Where scored samples record their use of a model, an error before any use is not the agent's work."""
    if sample.invalidation is not None:
        return "it was invalidated"
    error = sample.error.get("message") if isinstance(sample.error, dict) else sample.error
    if str(error).startswith("CancelledError"):
        return "it was cancelled"
    return (
        "it ended before any model answered"
        if sample.error and metered and sample.model_usage == {}
        else None
    )


def _share(value: Any, unit: str, path: str) -> float | None:
    if isinstance(value, str):
        known = (_GRADES.get(value), parse_boolean(value), readings(value).get("."), value)
        value = next(reading for reading in known if reading is not None)
    if value is not None and not isinstance(value, int | float):
        message = f"The score of `{unit}` is neither a grade nor a number. Pick another with --success."
        raise InputError("DOCUMENT-INVALID", message, path)
    share = harness.checked_share(value, unit, path)
    return None if share is None else float(share)


def _metadata(sample: _Sample, key: str | None, path: str) -> str | None:
    if key is None:
        return None
    value = (sample.metadata or {}).get(key)
    if value is None:
        raise InputError(
            "USAGE", f"The metadata of sample `{sample.id}` has no `{key}`. Check the key.", path
        )
    return str(value)
