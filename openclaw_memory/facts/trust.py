"""How far a language model is believed, by how it judges what the scorer is sure of."""

from msgspec import Struct

_FADE, _QUICK_FADE = 0.99, 0.9
_MOST_BASELESS = 0.2
_PROOF_OF_LASTING, _PROOF_OF_PASSING = 3.0, 5.5
"""Two messages that last and four that pass, over what a new model starts with."""


class Agreement(Struct):
    """A new model has the benefit of the doubt, and old answers fade."""

    kept_lasting: float = 1.0
    lasting: float = 1.3
    kept_passing: float = 0.05
    passing: float = 2.0
    baseless: float = 0.0
    """The share of its spans that claim a retraction where there is no sign of one."""

    def note(self, *, is_lasting: bool, is_kept: bool) -> None:
        if is_lasting:
            self.kept_lasting = self.kept_lasting * _FADE + is_kept
            self.lasting = self.lasting * _FADE + 1
        else:
            self.kept_passing = self.kept_passing * _FADE + is_kept
            self.passing = self.passing * _FADE + 1

    def note_span(self, *, is_baseless: bool) -> None:
        self.baseless = self.baseless * _QUICK_FADE + is_baseless * (1 - _QUICK_FADE)

    @property
    def trust(self) -> float:
        """From 0, for a model that keeps everything, nothing or things at random, to 1."""
        if self.baseless > _MOST_BASELESS:
            return 0
        kept, wrongly = self.kept_lasting / self.lasting, self.kept_passing / self.passing
        return min(max((kept - 2 * wrongly) * 4 - 1, 0), 1)

    @property
    def is_proven(self) -> bool:
        """Until then it may add to what is known, but not change or remove any of it."""
        is_tried = self.lasting >= _PROOF_OF_LASTING and self.passing >= _PROOF_OF_PASSING
        return is_tried and self.trust == 1
