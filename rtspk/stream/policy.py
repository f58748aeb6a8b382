"""When a stream is looked at, and what a look means. Amounts in seconds are of speech, and do not count pauses."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Policy:
    # When a segment is looked at.
    looks_s: tuple[float, ...] = (1.1, 1.8, 2.6, 3.6, 5.0)  # until it is settled
    least_s: float = 0.6  # a turn with less is a cough or one short word
    growth: float = 1.25  # in speech since the last look, for which the end of a turn gets another
    fresh_s: float = 4.0  # the longest that a label stands without a fresh look
    window_s: float = 1.1  # what a fresh look takes in, and what the change detector weighs

    # What a look means, in log-likelihood ratios.
    stranger: float = -2.0  # if the best is below this, more speech will not help
    keep: float = 2.0  # a voice that has a name keeps it from here up; to get one takes the threshold
    keep_share: float = 0.4  # of the threshold, if that is less: the papers' recipes have low ratios throughout
    lose: float = -1.5  # after a cue, it loses its name at once below this
    patience_s: float = 3.0  # before an unclear voice is called unknown
    doubt_s: float = 2.0  # likewise, while it still bears the last voice's name

    # Each look is another chance for a stranger.
    first_share: float = 0.5  # of the tolerance, for a segment's first look: later ones hear more, and are much alike
    share: float = 1.0
    free_segments: float = 8.0  # in a row without a name; any more share the tolerance of this many
    relief: float = 4.0  # by which a name divides their count: it may have been a stranger's luck
    most_segments: float = 400.0  # where the count stops, so that a member can still be named after hours of talk
    half_life_s: float = 60.0  # of their count, in seconds of quiet
    nearer_share: float = 0.1  # of the count that is held against a voice that is nearer than those before it

    # Cues that one voice may have given way to another. Ratios here are the light scorer's.
    step_s: float = 0.55  # between its windows
    nearer_db: float = 7.0  # above the loudest speech of the last seconds
    drift: float = 0.0  # the sameness below which a window may not be the named person's
    rise: float = 0.0  # the ratio above which an unknown voice may have become a member's
    wariness: float = 0.7  # by which either bar moves away after each false alarm


LIGHT = Policy()
WITH_NETWORK = replace(LIGHT, looks_s=(1.1, 2.1, 3.4))  # a look costs ten times as much
