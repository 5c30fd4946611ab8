"""Learning the prefixes and suffixes that are words of their own, such as clitics.

What is left of a token without its affix is the *host*. An affix with a mark, such as Maltese
"il-", is seldom there by chance. One of letters alone often is: Indonesian "bukunya" is "buku" and
"nya", but "hanya" is one word. Such an affix needs more examples, and may need a host that the
unlabelled text has as a token.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import regex

from .tokens import MAX_CHARACTERS, Example, Token, cut_like, fold, with_capitals_of

Side = Literal["prefix", "suffix"]
SIDES: tuple[Side, Side] = ("prefix", "suffix")

_LONGEST_AFFIX = 8  # characters
_SHORTEST_HOST = 2
_FEWEST_KNOWN_HOSTS = 2  # that an affix of letters was split from
_FEWEST_UNKNOWN_HOSTS = 3
_FIXES_PER_MISTAKE = 3

_MARK = regex.compile(r"[\p{P}\p{S}]")
_LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")


class Affix(NamedTuple):
    """How an affix is split off."""

    word: str  # In a multiword token, this need not be spelled as the affix is.
    is_multiword: bool  # whether the affix and its host stay one token
    needs_known_host: bool = False


AffixRules = Mapping[Side, Mapping[str, Affix]]  # by the affix's folded spelling


class Split(NamedTuple):
    """A token's two parts, as they are written."""

    side: Side
    affix: str
    host: str
    rule: Affix

    @property
    def word(self) -> str:
        """The affix as a word."""
        [word] = with_capitals_of(self.affix, [self.rule.word])
        return word


def find_affix(rules: AffixRules, known_hosts: Container[str], form: str) -> Split | None:
    """Return the way to split the longest prefix off a token, or else the longest suffix."""
    for side, affixes in rules.items():
        for affix, host in _divisions(fold(form), side):
            rule = affixes.get(affix)
            if rule is None or (rule.needs_known_host and host not in known_hosts):
                continue
            if side == "prefix" and (parts := cut_like(form, [affix, host])):
                return Split(side, parts[0], parts[1], rule)
            if side == "suffix" and (parts := cut_like(form, [host, affix])):
                return Split(side, parts[1], parts[0], rule)
    return None


def learn_affix_rules(examples: Sequence[Example], known_hosts: Container[str]) -> AffixRules:
    """Return the affixes that the user split off from nearly every token that has them."""
    rules: dict[Side, Mapping[str, Affix]] = {}
    for side in SIDES:
        # For each affix and each of its hosts, what the user did. None is for no split there.
        outcomes: dict[str, dict[str, list[Affix | None]]] = defaultdict(lambda: defaultdict(list))
        for example in examples:
            for start, end, _ in example.predicted:
                form = fold(example.text[start:end])
                splits = _gold_splits(example.text, example.gold_between(start, end), side)
                for affix, host in _divisions(form, side):
                    outcomes[affix][host].append(splits.get(affix))
        reliable = {}
        for affix, by_host in sorted(outcomes.items()):
            usual = {host: _majority(uses) for host, uses in by_host.items()}
            if rule := _reliable_rule(affix, usual, known_hosts):
                reliable[affix] = rule
        if reliable:
            rules[side] = reliable
    return rules


def _divisions(form: str, side: Side) -> Iterator[tuple[str, str]]:
    """Yield each way to divide a folded token into an affix and a host, the longest affix first."""
    if len(form) > MAX_CHARACTERS or " " in form:
        return
    for length in range(min(_LONGEST_AFFIX, len(form) - _SHORTEST_HOST), 0, -1):
        if side == "prefix":
            affix, host = form[:length], form[length:]
        else:
            affix, host = form[-length:], form[:-length]
        if _LETTER_OR_DIGIT.search(host):
            yield affix, host


def _gold_splits(text: str, gold: Sequence[Token], side: Side) -> dict[str, Affix]:
    """Return the affix, if any, that the user split off this side of one of our tokens."""
    if not gold:
        return {}
    start, end, words = gold[0] if side == "prefix" else gold[-1]
    form = fold(text[start:end])
    if len(gold) > 1:
        return {} if words else {form: Affix(form, is_multiword=False)}
    if not words:
        return {}

    folded = [fold(word) for word in words]
    if side == "prefix":
        word, affix = words[0], form.removesuffix("".join(folded[1:]))
    else:
        word, affix = words[-1], form.removeprefix("".join(folded[:-1]))
    host_is_spelled = affix != form
    return {affix: Affix(word.lower(), is_multiword=True)} if host_is_spelled else {}


def _majority(outcomes: Sequence[Affix | None]) -> Affix | None:
    commonest = max(dict.fromkeys(outcomes), key=outcomes.count)
    return commonest if 2 * outcomes.count(commonest) > len(outcomes) else None


def _reliable_rule(
    affix: str, outcomes: Mapping[str, Affix | None], known_hosts: Container[str]
) -> Affix | None:
    """Return the rule for an affix, given what the user did with each of its hosts."""
    rule = _majority([outcome for outcome in outcomes.values() if outcome] or [None])
    if rule is None or not regex.search(r"[\p{L}\p{M}]", affix):
        return None

    if _MARK.search(affix):
        return _majority(list(outcomes.values()))

    def is_reliable(hosts: Sequence[str], fewest: int) -> bool:
        fixes = sum(outcomes[host] == rule for host in hosts)
        return fixes >= fewest and fixes >= _FIXES_PER_MISTAKE * (len(hosts) - fixes)

    known = [host for host in outcomes if host in known_hosts]
    unknown = [host for host in outcomes if host not in known_hosts]
    if is_reliable(unknown, _FEWEST_UNKNOWN_HOSTS) and is_reliable(list(outcomes), fewest=1):
        return rule
    if is_reliable(known, _FEWEST_KNOWN_HOSTS):
        return rule._replace(needs_known_host=True)
    return None
