"""Does a context still describe the repository?"""

import os
import re
from pathlib import Path

from burden.capture.git.work_tree import head_commit, is_id_of, repository_root
from burden.core.digests import digest_stream
from burden.core.errors import InputError
from burden.core.files import open_regular
from burden.core.findings import Finding, Rule
from burden.plan.model import Context
from burden.plan.rules.sources import PLAN_STALE

SOURCE_UNCHECKED = Rule(
    "SOURCE-UNCHECKED",
    "A source is not a file in the repository, so nothing shows whether it has changed.",
    "Check it yourself, or keep a copy in the repository and cite that.",
    "warning",
)
_REMOTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|urn:")
_RENEW = (
    "The operator runs `burden plan context` again. Then review what changed, and update the plan to match."
)


def check_against_repository(context: Context, repo: Path) -> list[Finding]:
    root, findings = repository_root(repo), []
    head = head_commit(root)
    if not is_id_of(context.repository.commit, head):
        message = f"The context is for commit `{context.repository.commit}`; the repository is at `{head}`."
        findings.append(PLAN_STALE.finding(message, "context", pointer="/repository/commit", fix=_RENEW))
    for index, source in enumerate(context.sources):
        pointer = f"/sources/{index}"
        if _REMOTE.match(source.locator):
            message = f"{source.id} was not checked: {source.locator} is not in the repository."
            findings.append(SOURCE_UNCHECKED.finding(message, "context", pointer=f"{pointer}/locator"))
        elif problem := source_problem(root, source.locator, source.digest):
            message = f"{source.id}, {source.locator}, {problem}."
            findings.append(PLAN_STALE.finding(message, "context", pointer=f"{pointer}/digest", fix=_RENEW))
    return findings


def source_problem(root: Path, locator: str, digest: str) -> str | None:
    """Why the file is not the one with this digest. Only a regular file inside the root is opened."""
    if "\0" in locator or Path(locator).anchor or ".." in Path(locator).parts:
        return "is not a path inside the repository, and was not read"
    path = root / locator
    if not os.path.lexists(path):
        path = root / locator.partition("#")[0]
    if not os.path.lexists(path):
        return "is no longer in the repository"
    if not is_plain_file(path):
        return "is not a regular file, or lies behind a link, and was not read"
    try:
        return None if digest_file(path) == digest else "has changed since the context was made"
    except InputError as error:
        return f"cannot be read ({error.message.rstrip('.')})"


def is_plain_file(path: Path) -> bool:
    """A regular file with no link anywhere on its absolute path."""
    return Path(os.path.realpath(path)) == path and os.path.isfile(path)


def digest_file(path: Path) -> str:
    with open_regular(path) as stream:
        return digest_stream(stream)
