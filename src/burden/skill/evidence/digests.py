"""The digests of the evidence format. Capture writes them and the judge checks them with this one code."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from burden.core.digests import digest_bytes
from burden.skill import layout
from burden.skill.bundle import ROOT, Bundle


class Labels(NamedTuple):
    key: str
    fixture: str
    captured: str


MODES = {
    layout.CASES: Labels("evaluationMode", "deterministic-fixture", "captured-observations"),
    layout.ARTIFACTS: Labels("artifactMode", "fixture", "captured-artifacts"),
    layout.CHECKS: Labels("evidenceMode", "deterministic-fixture", "captured-results"),
    layout.HOSTS: Labels("hostMode", "deterministic-fixture", "captured-capabilities"),
}

_COVERED_KEYS = {
    layout.CASES: ("observationsDigest", ("triggerTerms", "threshold", "runs", "cases")),
    layout.CHECKS: ("checksDigest", ("scriptChecks", "safetyChecks")),
    layout.HOSTS: ("matrixDigest", ("requirements", "minimumNativeHosts", "hosts")),
}
_CAPTURE_KEYS = (
    *(labels.key for labels in MODES.values()),
    *("minimumPrecision", "minimumRecall", "minimumRepeatRate", "contract", "contracts"),
    "modelLabelled",
    *("gaps", "untestedScripts", "notProbed", "judgeCalibration", "decisionRule", "plannedRuns"),
)
_ROOT_KEYS = ("cases", "artifacts", "evidence", "hosts", "manifest")


def digest_value(value: Any) -> str:
    """Not RFC 8785: this format keeps `1.0` as `1.0`, and other tools must get the same digest."""
    return digest_bytes(json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode())


def is_captured(path: str, value: Mapping[str, Any]) -> bool:
    return value.get(MODES[path].key) == MODES[path].captured


def content_digests(path: str, value: Mapping[str, Any]) -> dict[str, str]:
    """What the `provenance` of this evidence file must hold."""
    if path in _COVERED_KEYS:
        name, keys = _COVERED_KEYS[path]
        return {name: digest_value({key: value[key] for key in keys})}
    digests = {f"{arm}Digest": digest_bytes(value[arm].encode()) for arm in ("baseline", "withSkill")}
    if value.get("tasks") is not None:
        digests["tasksDigest"] = digest_value(value["tasks"])
    return digests


def capture_digest(path: str, value: Mapping[str, Any]) -> str:
    """Over all that a verdict rests on and the format's own digests leave out. Others may still add keys."""
    provenance = value["provenance"]
    circumstances = (
        *("source", "subjectDigest", "suiteDigest", "executable"),
        *("hosts", "earlierCaptures", "tries", "sandbox", "environment", "judge"),
    )
    return digest_value(
        {key: value[key] for key in _CAPTURE_KEYS if key in value}
        | {"provenance": {key: provenance[key] for key in circumstances if key in provenance}}
        | content_digests(path, value)
    )


def provenance_of(value: Mapping[str, Any]) -> dict[str, Any]:
    provenance = value.get("provenance")
    return provenance if isinstance(provenance, dict) else {}


def subject_digest(file_digests: Mapping[str, str], bundle: Bundle, folder: str = ROOT) -> str:
    """Of the bundle's own files. In a plugin it names the skill too, so that none can borrow evidence."""
    evidence = set(bundle.evidence_files)
    own = {path: digest for path, digest in file_digests.items() if path not in evidence}
    return digest_value(own if folder == ROOT else {"plugin": own, "skill": folder})


def evidence_root(values_by_folder: Mapping[str, Mapping[str, Any]]) -> str:
    """A plugin's is over the root of each skill, by its folder."""
    roots = {
        folder: digest_value(
            dict(zip(_ROOT_KEYS, (values[path] for path in layout.EVIDENCE_FILES), strict=True))
        )
        for folder, values in values_by_folder.items()
    }
    return roots.get(ROOT) or digest_value({"skills": roots})
