"""The evidence files. Other tools write them too, so unknown keys are let through.

A field marked "Burden's" is one that Burden adds when it captures, and judges when present.
"""

from typing import Annotated, Any, Final, Literal

import msgspec

from burden.core.graders.base import Assertion
from burden.core.model_judge.calibration import Calibration
from burden.core.model_judge.model import Answer, JudgeId, Labeller, Material, Vote
from burden.core.typed import OpenModel, Positive, Rate, Text
from burden.skill.graders import struct_of_keys

CAPTURE_VERSION = 1
MOST_RUNS = 1000
DECISION_RULE: Final = "exact-sequential-1"
"""The rules of `burden.skill.statistics`."""

Layer = Literal[
    "structure", "triggering", "stability", "artifact", "scripts", "safety", "installedTree", "portability"
]


class Gap(OpenModel):
    """Evidence that could not be had. Its layer cannot pass."""

    layer: Layer
    status: Literal["BLOCKED", "NOT TESTED"]
    code: Text
    message: str
    fix: str


class EvidenceFile(OpenModel, kw_only=True, omit_defaults=True):
    provenance: Any = None
    capture_version: Literal[1] | None = None
    """Burden's: the version of its additions."""
    gaps: list[Gap] = []
    """Burden's."""
    supersedes: str = ""
    """Burden's: why this stands in the place of evidence that the skill holds."""
    model_labelled: list[str] = []
    """Burden's: the suite's ids of the prompts or tasks that a model drafted, and no person has accepted."""


class Case(OpenModel, omit_defaults=True):
    id: Text
    prompt: Text
    expected: bool
    observed_predictions: list[bool] | None = None
    scripted_predictions: list[bool] | None = None
    """Burden's: what a host did with a scripted model. A fixture, judged in place of the router."""
    observed_on: str = ""
    """Burden's: the host. Each is judged by itself."""
    misses: list[str] = []
    """Burden's: what the agent did in the runs in which it should have picked the skill, and did not."""
    transcript_digests: list[str] = []
    """Burden's."""
    called: bool = False
    """Burden's: the prompt called the skill by name."""
    named: bool = False
    """Burden's: the prompt names a skill that hosts pick by themselves, so it is no part of recall."""


class Cases(EvidenceFile):
    trigger_terms: list[Text]
    threshold: Positive
    runs: Annotated[int, msgspec.Meta(ge=1, le=MOST_RUNS)]
    minimum_precision: Rate
    minimum_recall: Rate
    minimum_repeat_rate: Rate
    cases: list[Case]
    evaluation_mode: Literal["deterministic-fixture", "captured-observations"] = "deterministic-fixture"
    decision_rule: Literal["exact-sequential-1"] | None = None
    """Burden's. With it, `runs` are the planned runs, and a case under its rate has more."""


class Contract(OpenModel):
    required_headings: list[Text] = []
    required_terms: list[Text] = []
    forbidden_terms: list[Text] = []


class TaskContract(struct_of_keys(OpenModel, stored=True), omit_defaults=True):  # type: ignore[misc,call-arg]
    """A task's `expect`."""


class RunLabel(OpenModel, omit_defaults=True):
    sentence: Text
    answer: Answer
    labeller: Labeller
    note: str = ""


class TaskRun(OpenModel, omit_defaults=True):
    output: str
    assertions: list[Assertion]
    transcript_digest: str = ""
    connections: list[str] = []
    """Each that was asked of the proxy."""
    material: Material | None = None
    """What a judge or a person is shown of it, if the task has a rubric."""
    loaded: bool | None = None
    """With a rubric, in the skill's arm: whether the agent loaded the skill, which `material` hides."""
    votes: list[Vote] = []
    labels: list[RunLabel] = []


class Control(OpenModel):
    """An answer that does no work, and the judge's votes on it."""

    material: Material
    votes: list[Vote]


class Task(OpenModel, omit_defaults=True):
    id: Text
    contract: TaskContract
    with_skill: Annotated[list[TaskRun], msgspec.Meta(min_length=1)]
    baseline: Annotated[list[TaskRun], msgspec.Meta(min_length=1)]
    observed_on: str = ""
    skill: str = ""
    """With a rubric: the skill's name, as the agent knew it."""
    judge: JudgeId | None = None
    controls: list[Control] = []
    excused: list[str] = []
    """The rubric's sentences that take the skill itself to meet. They are not asked of the baseline."""
    on_loading: dict[str, bool] = {}
    """Those of them that only ask that the skill be loaded, or not be. A run's `loaded` decides them."""
    twin: bool = False
    """An earlier task asks the same, so these are more runs of that case."""


class Artifacts(EvidenceFile):
    contract: Contract
    baseline: str
    with_skill: str
    artifact_mode: Literal["fixture", "captured-artifacts"] = "fixture"
    tasks: list[Task] | None = None
    """Burden's."""
    judge_calibration: Calibration | None = None
    """Burden's. It is held here so that an attestation covers it."""
    decision_rule: Literal["exact-sequential-1"] | None = None
    """Burden's. Without it, rates are compared as they stand."""
    planned_runs: Annotated[int, msgspec.Meta(ge=1, le=MOST_RUNS)] | None = None
    """Burden's, with `decisionRule`: the runs of each arm that the gain is tested on."""
    minimum_repeat_rate: Rate | None = None
    """Burden's, with `decisionRule`: a task under it got more runs with the skill."""


class Escape(OpenModel):
    kind: str
    target: str


class CheckRun(OpenModel, omit_defaults=True):
    passed: bool
    result_digest: str = ""
    escapes: list[Escape] = []
    transcript_digest: str = ""
    connections: list[str] = []


class Check(OpenModel, omit_defaults=True):
    id: Text
    passed: bool
    evidence: Text
    runs: list[CheckRun] = []
    """Burden's: every repeat."""
    blocked: bool = False
    """Burden's: it could not be exercised. `passed` is false, for readers that do not know this key."""
    fix: str = ""
    """Burden's: one that fits the cause."""


class Checks(EvidenceFile):
    script_checks: list[Check]
    safety_checks: list[Check]
    evidence_mode: Literal["deterministic-fixture", "captured-results"] = "deterministic-fixture"
    untested_scripts: list[str] = []
    """Burden's."""


class Requirements(OpenModel):
    companion_files: bool
    script_execution: bool
    runtime_extensions: list[Text]


class Host(OpenModel, omit_defaults=True):
    name: Text
    loads_core_skill: bool
    preserves_companion_files: bool
    runs_bundled_scripts: bool
    supported_extensions: list[Text]
    unverified_extensions: list[str] | None = None
    """Burden's: declared, but covered by no probe. A policy may vouch for these."""
    version: Any = None
    description_shown: Literal["whole", "cut", "none"] | None = None
    """Burden's."""
    notes: list[str] = []
    """Burden's: why it lacks something."""


class NotProbed(OpenModel):
    host: str
    reason: str


class Hosts(EvidenceFile):
    requirements: Requirements
    minimum_native_hosts: Positive
    hosts: list[Host]
    host_mode: Literal["deterministic-fixture", "captured-capabilities"] = "deterministic-fixture"
    not_probed: list[NotProbed] = []
    """Burden's: targets of which nothing is known."""
    contracts: dict[Literal["output", "failure"], str] = {}
    """Burden's: the headings of SKILL.md that the suite names as these sections."""
