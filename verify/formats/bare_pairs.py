"""A bare formula that is compared with something takes its inputs from that too."""

from verify.formats.bare_formulas import bare_model, is_bare, is_lone_word, over_same_atoms
from verify.formats.loading import ModelSource, Reading, load
from verify.formats.models import input_names, output_names


def with_shared_inputs(
    left: ModelSource, right: ModelSource, reading: Reading
) -> tuple[ModelSource, ModelSource]:
    """Beside a model, a formula's atoms must be among its inputs: they are never paired by position."""
    if not (is_bare(left) or is_bare(right)):
        return left, right
    if all(is_bare(each) or is_lone_word(each) for each in (left, right)):
        return over_same_atoms(left, right)
    formula, other = (left, right) if is_bare(left) else (right, left)
    model = load(other, **reading)
    fitted = bare_model(formula, input_names(model), output_names(model)[0])
    return (fitted, model) if is_bare(left) else (model, fitted)
