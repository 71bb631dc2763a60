"""One way of making a mistake, and what it would give."""

from dataclasses import dataclass

from gradview.validate.evidence import Outputs


@dataclass(frozen=True, eq=False)
class Variant:
    outputs: Outputs
    # What the code probably does.
    cause: str
    # The values are the right ones, and the mistake is all in their tolerance.
    is_bound: bool = False
    # It took something from the given values, so that coming near them says little.
    is_fitted: bool = False
