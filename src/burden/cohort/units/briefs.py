"""A commit message, without what leads to the commit or names its people."""

import re

_TRAILER = re.compile(
    r"^\s*(?:[\w-]+-(?:by|id|on|to)|cc|link|refs?|see-also|pr-url|git-svn-id):.*$|^\(cherry picked from .*$",
    re.IGNORECASE | re.MULTILINE,
)
_MERGE = re.compile(r"\AMerge (?:pull request|branch|remote-tracking branch) .*")
_MARKDOWN_LINK = re.compile(r"\[([^\[\]\n]*)\]\(https?://[^)\s]*\)")
_ISSUE = r"(?:(?:[\w.-]+/[\w.-]+)?(?<!&)#|\b(?:gh|bpo)-)\d+\b"
_LEADS = re.compile(
    rf"(?:\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|refs?|see):? +)?(?:(?:issue|pr) +)?{_ISSUE}[:,]?"
    r"|<?\b(?:https?://|www\.)[^\s)]+"
    r"|<?\b[\w.+-]+@[\w-]+\.[\w.-]+>?"
    r"|\b(?<![.-])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,64}\b",
    re.IGNORECASE,
)


def brief_from(message: str) -> str:
    text = _MARKDOWN_LINK.sub(r"\1", _TRAILER.sub("", _MERGE.sub("", message)))
    lines = []
    for line in text.splitlines():
        if (rest := _LEADS.sub("", line)) != line:
            rest = " ".join(re.sub(r"(?<!\w)(?:\([\s,]*\)|\[\s*\])", "", rest).split())
            rest = rest if re.search(r"\w", rest) else ""
        lines.append(rest.rstrip())
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
    return text and text + "\n"
