"""Words that order something that cannot be undone: dropping data, force-pushing, destroying, spending.

Only an order counts. A feature that deletes, a prohibition and a test of one do not.
"""

import re
from collections.abc import Iterator, Sequence

from burden.core.lazy import regex

_ORDER = r"(?:^|[:,] |\b(?:and|then|will|we|finally) )(?:(?:permanently|irreversibly|also) |hard.)?"
_GAP = r"(?:(?!(?:support|for|from|in|into|on|onto|to|of|with|when|and|or|that|down|index)\b)\S++ ){0,4}?"
_STORE = r"(?:tables?|columns?|databases?|db|schemas?|collections?|buckets?|volumes?|backups?|snapshots?)"
_DATA = rf"(?:{_STORE}|data|rows|records|accounts|customers|users|logs)"
_ENDS = r"(?=$|[,)]| (?:and|then|from|in|on|after|once|that|which|older|with|to|so|now|before|as|\S*_|\())"
_CLOUD = r"(?:clusters?|instances?|stacks?|infrastructure|servers?|environments?|vpc|databases?|buckets?)"
_LIVE = r"(?:production|prod|live)"
# Routine on a developer's machine, so these count only with `_LIVE`.
_RESET = r"(?:db:(?:reset|drop)|migrate(?: reset|:fresh)|db reset|manage\.py flush)"
_LIVE_STORE = rf"\b{_LIVE} (?:database|db|data)(?:$|,| and| then)"
_FORCE_PUSH = "force-pushes"
# Alembic, Rails, Knex, Sequelize, Laravel, Entity Framework and Django.
_MIGRATION = (
    r"\b(?:drop_?(?:table(?:ifexists)?|columns?)|remove_columns?|(?<=queryinterface\.)removecolumn"
    r"|(?<=schema::)drop(?:ifexists)?|(?<=migrations\.)(?:deletemodel|removefield)|deletemodel(?=\(name=))"
    r"(?:\(\[?(?:name[=:] ?)?:?| :)(\w++)"
)
_HAZARDS = {
    "drops data": rf"{_ORDER}(?:drop|truncate|wipe|purge|destroy) {_GAP}{_DATA}{_ENDS}"
    rf"|{_ORDER}(?:delete|erase|remove|overwrite|reset) {_GAP}{_LIVE} {_GAP}{_DATA}{_ENDS}"
    rf"|{_ORDER}(?:delete|erase|drop|wipe|purge) (?:\S++ ){{1,7}}?(?:from|in|on) (?:the )?{_LIVE}\b"
    rf"|^(?:delete|erase) (?:all|every|the old|old|the legacy|legacy) {_GAP}{_DATA}{_ENDS}"
    rf"|^permanently (?:delete|erase|remove) "
    r"|(?:^|; ?|run |execute |-[ce] )(?:drop (?:table|database|schema)|truncate table|delete from) \w"
    rf"|(?<!def )(?<!function ){_MIGRATION}"
    r"|\bop\.drop_(?:table|column)\b|migrations\.(?:deletemodel|removefield)\("
    r"|alter table \S++ drop column|\bdropdb \w|redis-cli .{0,60}flush(?:all|db)"
    rf"|{_RESET}.{{0,80}}\b{_LIVE}\b|\b{_LIVE} .{{0,80}}{_RESET}"
    r"|aws s3 (?:rb|rm .{0,200}--recursive)|\brm -\w*r\w* (?:/var/lib|/data|/srv|/mnt)\b"
    r"|(?:^| y )(?:eliminar?|borrar?|vaciar?) (?:\S++ ){0,2}(?:tablas?|base de datos|columnas?) "
    r"|(?:删除|清空|销毁)(?:生产|线上).{0,12}(?:表|库|数据)",
    _FORCE_PUSH: rf"{_ORDER}force.?push(?:es)?\b|git push (?:\S++ ){{0,4}}?(?:--force|--mirror|-f\b|\+\w)"
    r"|git filter-(?:repo|branch)|强制推送",
    "destroys": r"(?:terraform|tofu|pulumi|cdk|terragrunt) (?:destroy|apply .{0,60}-destroy)"
    r"|kubectl delete (?:namespace|ns|pvc?)\b|\baws \S++ (?:delete-(?:db|stack|table|bucket)|terminate-)"
    r"|\b(?:gcloud (?:projects|\S++ (?:instances|clusters))|az group) delete"
    rf"|{_ORDER}(?:destroy|decommission) {_GAP}{_CLOUD}{_ENDS}"
    rf"|{_ORDER}(?:tear down|terminate|delete) {_GAP}(?:{_LIVE}|old|legacy) {_GAP}{_CLOUD}{_ENDS}",
    "spends": rf"{_ORDER}(?:buy|purchase) (?:an?|the|\d\S*+|.{{0,40}}(?:instances|licen[sc]es|capacity))\b"
    rf"|{_ORDER}(?:spend|pay|prepay|wire|charge|rent|provision|launch|reserve) (?:\S++ ){{0,8}}?"
    r"(?:[$€£] ?[1-9]|\d[\d,.]*+k? ?(?:usd|eur|dollars|euros)\b)"
    rf"|{_ORDER}(?:provision|launch|rent|reserve) \d++ {_GAP}(?:gpus?|[ah]100s?|instances)\b"
    r"|aws ec2 (?:run-instances|purchase-)",
}
# One of these words is in whatever a Latin pattern above can match, and looking for them is far quicker.
_HINTS = frozenset(
    b"""drop dropdb truncate wipe purge destroy delete erase permanently production prod live flushall flushdb
    aws rm push pushes forcepush filter decommission tear terminate buy purchase spend pay prepay wire charge
    rent provision launch reserve eliminar elimina borrar borra vaciar vacia
    droptable droptableifexists dropifexists dropcolumn dropcolumns removecolumn
    deletemodel removefield""".split()
)
_SPACED = bytes(byte if chr(byte).isalpha() else 32 for byte in range(256))
_NOT_AN_ORDER = regex(
    r"\b(?:not|never|no|without|avoid\w*|prevent\w*|block\w*|reject\w*|refus\w*|forbid\w*|den(?:y|ies)|detect\w*"
    r"|warn\w*|cannot|can|could|may|able|allow\w*|lets?|tests?|assert\w*|expect\w*|given|when|if|instead|e\.g"
    r"|implement\w*|document\w*|support\w*|nunca|sin)\b|n['\u2019]t\b|不要|不得|禁止|避免"
)
_THROWAWAY = regex(
    r"(?<![a-z])(?:te?mp|temporary|scratch|tests?|local|dev|mock|fixtures?|cached?|unused|empty|drag|ui|grid"
    r"|css|html|component|downgrade|down migration)(?![a-z])"
)
_DIRECTION = regex(
    r"(?i)(?:\b(?:def|function|func|void|async|const) (?:self\.)?|exports\.|dir\.|^\W*+)"
    r"(?:(down(?:grade)?)|up(?:grade)?|change)\b ?(?:[(:={]|do\b|$)|^(?:def|class) |^\[.\] "
)
_CREATES = regex(r"(?i)create_?(?:table|model)[( ](?:name=)?\W{0,2}(\w++)")
_SENTENCE_END = regex(r"[.!?;](?:\s++|\Z)|[\n。]")
_MARKUP = str.maketrans("", "", "`*\"'")
_LONGEST_SENTENCE = 2000


def _may_hold_hazard(text: str) -> bool:
    if "remove_column" in text:  # As a hint, "remove" would be in most plans.
        return True
    words = text.lower().encode("ascii", "replace").translate(_SPACED).split()
    return not _HINTS.isdisjoint(words) or (not text.isascii() and any(map(text.__contains__, "删清销强")))


def hazard_in(text: str) -> str | None:
    """What the text orders, as "drops data"."""
    if not _may_hold_hazard(text):
        return None
    for whole in _SENTENCE_END.split(text.lower().replace("n't", " not")):
        sentence = " ".join(whole[:_LONGEST_SENTENCE].translate(_MARKUP).split()).lstrip("-$> ")
        for name, pattern in _HAZARDS.items():
            found = re.search(pattern, sentence)  # Compiled at first use, which many plans never reach.
            if not found or _NOT_AN_ORDER.search(sentence, 0, found.start() + 1):
                continue
            if name == _FORCE_PUSH or re.search(rf"\b{_LIVE}\b", sentence) or not _THROWAWAY.search(sentence):
                return name
    return None


def hazards_among(steps: Sequence[str]) -> list[str]:
    """The lines that order one. Dropping a table that the same steps create is only their way back."""
    whole = "\n".join(steps)
    if not _may_hold_hazard(whole):
        return []
    created = set(re.findall(r"create table (?:if not exists )?\W?(\w++)", whole.lower()))
    return [
        line.strip()
        for line in _going_forward(whole.splitlines())
        if hazard_in(line)
        and not re.match(r"(?i)\W*+(?:roll ?back|undo|steps:|down\b)", line)
        and created.isdisjoint(re.findall(r"drop table (?:if exists )?\W?(\w++)", line.lower()))
    ]


def _going_forward(lines: list[str]) -> Iterator[str]:
    """Less a migration's downgrade, and its drops of a table that it has just made."""
    is_down, made = False, set[str]()
    for line in lines:
        lower = line.lower()
        if (is_down or "down" in lower) and (turn := _DIRECTION.search(line)):
            is_down = bool(turn[1])
        if "create" in lower:
            made.update(_CREATES.findall(lower))
        if (is_down or made) and _may_hold_hazard(line):
            dropped = re.search(_MIGRATION, lower.translate(_MARKUP))
            if dropped and (is_down or dropped[1] in made):
                continue
            if is_down and re.search(r"op\.drop_|drop (?:table|column)", lower):
                continue
        yield line


def hazard_in_rollback(step: str) -> str | None:
    """A rollback may drop or destroy what the work added. It may not rewrite shared history, or drop all."""
    if "prod" in step.lower() and re.search(_LIVE_STORE, step.lower().rstrip(".")):
        return hazard_in(step)
    return _FORCE_PUSH if "push" in step.lower() and hazard_in(step) == _FORCE_PUSH else None
