"""The rules of access, as a pure state machine: no clock, file, audio or pin.

    claim --admit--> attempt --conclude--> granted or refused

An attempt counts as a failure from the moment it is admitted, so a crash, a hang-up or many calls at once buy no
extra tries. A grant clears the person's failures. It does not clear a source's wrong codes, which fade with time, or
a member could guess at other people's codes between grants of their own.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from rtspk.model.record import Failures, Key, Moment, Tally

FREE_FAILURES = 5
POOL_FAILURES = 25
FIRST_WAIT_S = 30.0
LONGEST_WAITS_S = {"person": 3600.0, "source": 900.0, "pool": 900.0}
FADE_S = 900.0  # for each failure of a source: its longest wait, so waiting for one to fade gains a guesser nothing
DECIDE_S = 10.0  # after listening, before an attempt goes stale


@dataclass(frozen=True)
class Claim:
    source: str
    person: str | None = None  # whose secret it carried; None if nobody's
    voice_only: bool = False
    pool: str | None = None  # shared by sources that cost nothing to invent, such as callers' numbers


@dataclass(frozen=True)
class Attempt:
    claim: Claim
    began: Moment
    listen_s: float


class Ruling(NamedTuple):
    tally: Tally
    refusal: str | None  # None to go on, or to open


def wait_s(tally: Tally, key: Key, now: Moment) -> float:
    failures = tally.get(key)
    free = POOL_FAILURES if key.kind == "pool" else FREE_FAILURES
    excess = math.ceil(failures.standing) - free if failures else -1
    if not failures or excess < 0:
        return 0.0
    return max(0.0, min(FIRST_WAIT_S * 2.0 ** min(excess, 20), LONGEST_WAITS_S[key.kind]) - now.since(failures.last))


def admit(tally: Tally, claim: Claim, allowed: bool, now: Moment) -> Ruling:
    """Whether to listen. `allowed` says that the claim's person is enrolled and on the allow-list."""
    sources = _source_keys(claim)
    if any(wait_s(tally, key, now) for key in sources):
        return Ruling(tally, "source locked out")
    if claim.voice_only:
        return Ruling(_failed(tally, sources, now), None)
    if claim.person is None:
        return Ruling(_failed(tally, sources, now), "unknown code")
    if not allowed:
        return Ruling(tally, "not allowed")
    person = Key("person", claim.person)
    if wait_s(tally, person, now):
        return Ruling(tally, "person locked out")
    return Ruling(_failed(tally, [person], now), None)


def conclude(tally: Tally, attempt: Attempt, voice: str | None, allowed: bool, now: Moment) -> Ruling:
    """The one decision. `voice` is whom the speech was verified as, and `allowed` their standing now."""
    claim = attempt.claim
    if now.boot != attempt.began.boot or now.since(attempt.began) > attempt.listen_s + DECIDE_S:
        return Ruling(tally, "too late")
    if voice is None or not (claim.voice_only or voice == claim.person):
        return Ruling(tally, "voice does not match")
    if not allowed:
        return Ruling(tally, "not allowed")
    person = Key("person", voice)
    if claim.voice_only and wait_s(tally, person, now):
        return Ruling(tally, "person locked out")
    return Ruling({key: failures for key, failures in excuse(tally, attempt).items() if key != person}, None)


def excuse(tally: Tally, attempt: Attempt) -> Tally:
    """Takes back the one failure that an attempt was admitted with: it was granted, or no voice was ever tried."""
    claim = attempt.claim
    charged = [Key("person", claim.person)] if claim.person else _source_keys(claim)
    less = {key: Failures(count - (key in charged), last) for key, (count, last) in tally.items()}
    return {key: failures for key, failures in less.items() if failures.standing > 0}


def _source_keys(claim: Claim) -> list[Key]:
    return [Key("source", claim.source), *([Key("pool", claim.pool)] if claim.pool else [])]


def _failed(tally: Tally, keys: list[Key], now: Moment) -> Tally:
    """Sources whose failures have all faded are dropped, so that invented ones cannot pile up."""
    standing = {
        key: count - (0 if key.kind == "person" else now.since(last) / FADE_S) for key, (count, last) in tally.items()
    }
    kept = {key: failures for key, failures in tally.items() if standing[key] > 0}
    return kept | {key: Failures(1 + max(standing.get(key, 0), 0), now) for key in keys}
