"""The tags and the relations of Universal Dependencies, in the order of the networks' outputs."""

from ..corpus import UD_TAGS
from ..corpus.ud_relations import UD_RELATIONS

TAGS = tuple(sorted(UD_TAGS))
RELATIONS = UD_RELATIONS
