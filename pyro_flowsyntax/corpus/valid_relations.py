"""Choosing the best relations for given trees among those that UD's rules allow.

Rules on a single word just remove some of its candidate relations. The other rules each concern a
family: a head and its dependents. Most families obey them if every word simply takes its best
candidate. Those that do not are labelled again by dynamic programming, from the leaves upwards.
If that breaks a rule in a neighbouring family, the two are labelled together. The result is exact,
since a labelling that is the best under some of the rules, and obeys them all, is the best of all.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import count

import numpy as np

from ..errors import InputError
from . import ud_relations as rules
from .ud_relations import Role
from .ud_tags import UD_TAGS

# Relations for a word that none of the scored ones suits, in order of preference. The second is
# the only one that may stand on either side of any function word.
_FALLBACKS = ("dep", "reparandum", "punct", "root")

# Each of these outweighs any sum of the one before. A broken rule has a finite score because the
# user's own labels may leave no way round it.
_LOWEST_SCORE = -1e3
_FALLBACK_SCORE = -1e6
_BROKEN_RULE_SCORE = -1e10

# After this many rounds, whole sentences are labelled at once, which keeps the time linear.
_LOCAL_ROUNDS = 3

_TAGS = sorted(UD_TAGS)
_TAG_INDEX: dict[str | None, int] = {tag: index for index, tag in enumerate(_TAGS)}
_UNKNOWN_TAG = len(_TAGS)
_IS_NOMINAL_TAG = np.array([tag in rules.NOMINAL_TAGS for tag in [*_TAGS, None]])

# Sets of roles are held as plain integers, which are much faster than `Role`.
_UNIQUE_ROLES = int(Role.SUBJECT | Role.OBJECT)
_OBLIQUE = int(Role.OBLIQUE)
_SIGN_OF_CLAUSE = int(Role.SIGN_OF_CLAUSE)

# The total score of some of a head's dependents, and the index of each one's relation.
Labelling = tuple[float, tuple[int, ...]]


def best_valid_relations(
    scores: np.ndarray,
    names: Sequence[str],
    tags: Sequence[str | None],
    offsets: np.ndarray,
    given: Sequence[str | None] | None = None,
    *,
    external_tags: Sequence[str | None] | None = None,
) -> list[str]:
    """Return the relations with the highest total score that pass UD's validator at level 3.

    The N tokens of whole sentences lie end to end, with their punctuation. `goeswith` is never
    chosen, since it is valid only with the right spaces, lemmas and features.

    Here both nouns would rather be the subject, and the first loses more by giving way:

    >>> scores = np.log([[0.9, 0.1], [0.5, 0.5], [0.6, 0.4]])
    >>> tags, offsets = ["NOUN", "VERB", "NOUN"], np.array([1, 0, -1])
    >>> best_valid_relations(scores, ["nsubj", "obj"], tags, offsets)
    ['nsubj', 'root', 'obj']

    Args:
        scores: [N, R], the finite log-probability of each relation for each token.
        names: The R relations, in UD's names, with or without subtypes. Another of UD's relations
            is returned only where none of these is valid.
        tags: Each token's UPOS tag. No rule on tags applies to None, or to a tag that is not UD's.
        offsets: [N], the position of each token's head minus its own, and 0 for a root.
        given: Each token's relation if the user supplied one, else None. These always stay. If
            they or the tags leave no valid labelling, as few rules as possible are broken.
        external_tags: Each token's ExtPos feature, or None. It is the tag of the expression that
            the token heads, and takes the place of UPOS in deciding which relations suit it.

    Returns:
        The relation of each token.

    Raises:
        InputError: If the arguments differ in size.
    """
    columns = [column for column in (tags, offsets, given, external_tags) if column is not None]
    have_same_length = all(len(column) == len(scores) for column in columns)
    if not have_same_length or scores.shape[1] != len(names):
        raise InputError("each token needs one tag, one head and one score for each relation")

    given_names = sorted({name for name in given or () if name is not None})
    extra_names = [name for name in dict.fromkeys([*_FALLBACKS, *given_names]) if name not in names]
    tables = _rule_tables((*names, *extra_names))

    tag_indices = _tag_indices(tags)
    is_nominal_tag = _IS_NOMINAL_TAG[tag_indices]
    if external_tags is not None:
        external_indices = _tag_indices(external_tags)
        tag_indices = np.where(external_indices == _UNKNOWN_TAG, tag_indices, external_indices)

    candidates = _candidate_scores(scores, tag_indices, offsets, tables)
    if given is not None and given_names:
        _keep_given(candidates, given, tables.names)
    chosen = _Search(candidates, offsets, is_nominal_tag, tables).best_relations()
    return [tables.names[relation] for relation in chosen.tolist()]


class _RuleTables:
    """UD's rules as arrays over a list of R relations. A score is 0 where a rule is obeyed.

    Attributes:
        names: The relations.
        tag_scores: [tag, R], with a last row for an unknown tag.
        arc_scores: [head's tag, side, R], where the side is left, root or right.
        dependent_scores: [head's relation, R].
        function_relations: The indices of the relations of function words.
        is_nominal: [R], whether a noun with the relation heads a nominal.
        roles: [R], each relation's roles.
        relations_by_roles: For each set of roles, the indices of the relations that have it.
    """

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        universal_names = [rules.without_subtype(name) for name in names]
        any_relation = [True] * len(names)

        suits_tag = [[rules.suits_tag(name, tag) for name in names] for tag in _TAGS]
        self.tag_scores = np.where([*suits_tag, any_relation], 0, -np.inf)
        self.tag_scores[:, [name == "goeswith" for name in universal_names]] = -np.inf

        suits_head = [[rules.suits_head_tag(name, tag) for name in names] for tag in _TAGS]
        suits_side = [[rules.suits_offset(name, side) for name in names] for side in (-1, 0, 1)]
        suits_arc = np.array([*suits_head, any_relation])[:, None] & np.array(suits_side)
        self.arc_scores = np.where(suits_arc, 0, -np.inf)

        may_depend = [[rules.suits_head_relation(name, head) for name in names] for head in names]
        self.dependent_scores = np.where(may_depend, 0, _BROKEN_RULE_SCORE)
        self.function_relations = np.flatnonzero([rules.is_function_relation(n) for n in names])

        self.is_nominal = np.array([name in rules.NOMINAL_RELATIONS for name in universal_names])
        self.roles = np.array([int(rules.role_of(name)) for name in names])
        self.relations_by_roles = {
            roles: np.flatnonzero(self.roles == roles) for roles in sorted(set(self.roles.tolist()))
        }


_rule_tables = lru_cache(maxsize=16)(_RuleTables)


def _tag_indices(tags: Sequence[str | None]) -> np.ndarray:
    return np.array([_TAG_INDEX.get(tag, _UNKNOWN_TAG) for tag in tags], dtype=np.intp)


def _candidate_scores(
    scores: np.ndarray, tag_indices: np.ndarray, offsets: np.ndarray, tables: _RuleTables
) -> np.ndarray:
    """Return scores [N, R] for all the tables' relations, with -inf where one cannot stand."""
    n_tokens, n_scored = scores.shape
    head_tag_indices = tag_indices[np.arange(n_tokens) + offsets]
    candidates = tables.tag_scores[tag_indices]
    candidates += tables.arc_scores[head_tag_indices, np.sign(offsets) + 1]
    candidates[:, :n_scored] += np.maximum(scores, _LOWEST_SCORE)
    for relation, name in enumerate(tables.names[n_scored:], n_scored):
        if name in _FALLBACKS:
            candidates[:, relation] += _FALLBACK_SCORE * (1 + _FALLBACKS.index(name))
        else:  # The name is there only for the tokens that were given it.
            candidates[:, relation] = -np.inf
    return candidates


def _keep_given(candidates: np.ndarray, given: Sequence[str | None], names: Sequence[str]) -> None:
    """Make each given relation its token's only candidate, in place."""
    index_of = {name: index for index, name in enumerate(names)}
    tokens = [token for token, name in enumerate(given) if name is not None]
    relations = [index_of[name] for name in given if name is not None]
    candidates[tokens] = -np.inf
    candidates[tokens, relations] = 0


class _Search:
    """The search for the best relations under the rules on families.

    Args:
        candidates: [N, R], the scores, with -inf where a rule on a single word is broken.
        offsets: [N], the position of each token's head minus its own.
        is_nominal_tag: [N], whether each token is tagged as a noun or a pronoun.
        tables: The rules.
    """

    def __init__(
        self,
        candidates: np.ndarray,
        offsets: np.ndarray,
        is_nominal_tag: np.ndarray,
        tables: _RuleTables,
    ) -> None:
        self.candidates = candidates
        self.is_nominal_tag = is_nominal_tag
        self.tables = tables
        self.heads = np.arange(len(offsets)) + offsets  # A root is its own head.
        self.relations = candidates.argmax(axis=1)  # the best labelling so far
        self.is_enforced = np.zeros(len(offsets), dtype=bool)  # whose families must obey the rules

        # All the tokens that have a head, with those of one head side by side.
        attached = np.flatnonzero(offsets)
        self.dependents = attached[np.argsort(self.heads[attached], kind="stable")]
        self.family_sizes = np.bincount(self.heads[attached], minlength=len(offsets))
        self.family_ends = self.family_sizes.cumsum()

    def best_relations(self) -> np.ndarray:
        """Return the index [N] of each token's relation."""
        for round_number in count():
            new_heads = np.flatnonzero(self._heads_invalid_family() & ~self.is_enforced)
            if len(new_heads) == 0:
                break
            self.is_enforced[new_heads] = True
            if round_number == _LOCAL_ROUNDS:
                self.is_enforced = self.family_sizes > 0
            for top in self._highest_enforced_ancestors(new_heads.tolist()):
                self._relabel_from(top)
        return self.relations

    def _heads_invalid_family(self) -> np.ndarray:
        """Return whether each token [N] heads a family whose present relations break a rule."""
        heads = self.heads[self.dependents]
        relations = self.relations[self.dependents]
        roles = self.tables.roles[relations]

        def dependents_with(role: Role) -> np.ndarray:
            return np.bincount(heads[roles & role.value != 0], minlength=len(self.heads))

        is_invalid = (dependents_with(Role.SUBJECT) > 1) | (dependents_with(Role.OBJECT) > 1)

        is_nominal = self.is_nominal_tag & self.tables.is_nominal[self.relations]
        is_predicate = dependents_with(Role.SIGN_OF_CLAUSE) > 0
        is_invalid |= is_nominal & ~is_predicate & (dependents_with(Role.OBLIQUE) > 0)

        is_under_leaf = self.tables.dependent_scores[self.relations[heads], relations] < 0
        is_invalid[heads[is_under_leaf]] = True
        return is_invalid

    def _highest_enforced_ancestors(self, tokens: list[int]) -> list[int]:
        """Climb from each token while its head is enforced. Return the ends, each only once."""
        tops = []
        visited = set()
        for token in tokens:
            while token not in visited:
                visited.add(token)
                head = int(self.heads[token])
                if head == token or not self.is_enforced[head]:
                    tops.append(token)
                    break
                token = head
        return tops

    def _dependents_of(self, head: int) -> list[int]:
        end = self.family_ends[head]
        return self.dependents[end - self.family_sizes[head] : end].tolist()

    def _relabel_from(self, top: int) -> None:
        """Give the best relations to the family of `top`, and the enforced ones linked below it."""
        families = []
        waiting = [top]
        while waiting:
            head = waiting.pop()
            dependents = self._dependents_of(head)
            families.append((head, dependents))
            waiting += [token for token in dependents if self.is_enforced[token]]

        # Upwards: for each relation of a head, the best total score of it and the words below.
        subtree_scores: dict[int, np.ndarray] = {}
        best_dependents = {}
        for head, dependents in reversed(families):
            scores = np.array([subtree_scores.get(t, self.candidates[t]) for t in dependents])
            totals, best_dependents[head] = _label_dependents(
                scores, self.is_nominal_tag[head], self.tables
            )
            subtree_scores[head] = self.candidates[head] + totals

        # Downwards: each head's relation decides those of its dependents.
        self.relations[top] = subtree_scores[top].argmax()
        for head, dependents in families:
            self.relations[dependents] = best_dependents[head][self.relations[head]]


def _label_dependents(
    scores: np.ndarray, head_has_nominal_tag: bool, tables: _RuleTables
) -> tuple[np.ndarray, np.ndarray]:
    """Find the best relations of a head's D dependents, for each relation that the head may have.

    Args:
        scores: [D, R], for each relation of each dependent, the best score of its whole subtree.
        head_has_nominal_tag: Whether the head is tagged as a noun or a pronoun.
        tables: The rules.

    Returns:
        The dependents' total scores [R], and their relations [R, D].
    """
    n_dependents, n_relations = scores.shape
    totals = np.empty(n_relations)
    relations = np.empty((n_relations, n_dependents), dtype=np.intp)

    labellings = _best_labelling_by_roles(scores, tables)
    totals[:], relations[:] = max(labellings.values())

    if head_has_nominal_tag:
        under_nominal = []
        for roles, (total, labelling) in labellings.items():
            if roles & _OBLIQUE and not roles & _SIGN_OF_CLAUSE:
                total += _BROKEN_RULE_SCORE
            under_nominal.append((total, labelling))
        totals[tables.is_nominal], relations[tables.is_nominal] = max(under_nominal)

    # A function word has no subject or object, so its dependents do not compete.
    function_relations = tables.function_relations
    under_function_word = scores + tables.dependent_scores[function_relations, None]  # [F, D, R]
    totals[function_relations] = under_function_word.max(axis=2).sum(axis=1)
    relations[function_relations] = under_function_word.argmax(axis=2)
    return totals, relations


def _best_labelling_by_roles(scores: np.ndarray, tables: _RuleTables) -> dict[int, Labelling]:
    """Return the best labelling of a head's dependents for each set of roles that they may fill.

    This is the Viterbi algorithm over the dependents, whose state is the roles filled so far.

    Args:
        scores: [D, R], the score of each relation of each dependent.
        tables: The rules.
    """
    # Of the relations with the same roles, only a dependent's best one matters.
    best_with_roles = {
        roles: relations[scores[:, relations].argmax(axis=1)].tolist()
        for roles, relations in tables.relations_by_roles.items()
    }

    labellings: dict[int, Labelling] = {0: (0.0, ())}
    for dependent, relation_scores in enumerate(scores.tolist()):
        extended: dict[int, Labelling] = {}
        for roles, best_relations in best_with_roles.items():
            relation = best_relations[dependent]
            if relation_scores[relation] == -np.inf:
                continue
            for filled_roles, (total, labelling) in labellings.items():
                total += relation_scores[relation]
                if roles & filled_roles & _UNIQUE_ROLES:
                    total += _BROKEN_RULE_SCORE
                state = roles | filled_roles
                if state not in extended or total > extended[state][0]:
                    extended[state] = (total, (*labelling, relation))
        labellings = extended
    return labellings
