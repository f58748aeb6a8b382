"""The synthetic voices that come with rtspk, for the demo and the latency test."""

from rtspk.model.locations import DATA
from rtspk.model.model import Model

FOLDER = DATA / "demo"
MEMBERS = ("ana", "ben")
CONVERSATION = FOLDER / "conversation.opus"
SCRIPT = "ana, ben, a stranger, then ben, with ana cutting in"


def enrolled(model: Model) -> Model:
    """A copy of the model in which only the demo's two people are enrolled."""
    model = model.emptied()
    for name in MEMBERS:
        model.enroll(name, FOLDER / f"{name}.opus", force=True)  # a user's own model may tell them apart poorly
    return model
