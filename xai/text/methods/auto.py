"""The best signed method that a model allows."""

from dataclasses import replace

from attriscope.xai.case import Explanation, NoExplanation
from attriscope.xai.declarations import Method
from attriscope.xai.text.case import TextCase
from attriscope.xai.text.catalogue import TEXT


def chosen_for(case: TextCase) -> Method:
    try:
        first = next(iter(case.windows()), None) if case.windows else None
    except NoExplanation:
        first = None
    return TEXT.methods["presence" if first and first.log_odds else "surrogate"]


@TEXT.method("`presence` where the network is at hand, and else `surrogate`", signed=True)
def auto(case: TextCase) -> Explanation:
    """The default method: `presence` for a network that takes gates, and else `surrogate`.

    Returns that method's signed scores, in log-odds. Unlike a probability, those do not level off
    where the model is sure.

    Example:
        >>> attriscope.explain_text(model, "The acting was wonderful. The popcorn was stale.").top
    """
    return replace(case.explain(chosen_for(case)), seconds=0.0)  # The shared work is timed once.
