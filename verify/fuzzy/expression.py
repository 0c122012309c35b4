"""What formulas and terms have in common: their leaves, and how they show themselves."""

from verify.core.graph import Node, Op
from verify.fuzzy.notation import Style


class Expression(Node[Op]):
    """A leaf's payload is a name or a rational."""

    __slots__ = ()

    def text(self, style: Style = "ascii") -> str:
        """Where a tree would be long, shared parts get `let` lines. All styles but LaTeX parse back."""
        from verify.fuzzy.printing import expression_text

        return expression_text(self, style)

    def __repr__(self) -> str:
        return self.text()

    def _repr_latex_(self) -> str:
        return f"${self.text('latex')}$"
