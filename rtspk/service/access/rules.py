"""The rules of access, as a pure state machine: no clock, file, audio or pin.

    claim --admit--> attempt --conclude--> granted or refused

An attempt counts as a failure from the moment it is admitted, and is forgiven only by a grant.
So a crash, a hang-up or many calls at once buy no extra tries.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

FREE_FAILURES = 5
POOL_FAILURES = 25
FIRST_WAIT_S = 30.0
LONGEST_WAITS_S = {"person": 3600.0, "source": 900.0, "pool": 900.0}
DECIDE_S = 10.0  # after listening, before an attempt goes stale


class Moment(NamedTuple):
    """Seconds since a boot. The wall clock is never consulted, so it may jump as it likes."""

    boot: str
    uptime_s: float

    def since(self, earlier: "Moment") -> float:
        """The least time that can have passed."""
        return self.uptime_s - earlier.uptime_s if self.boot == earlier.boot else self.uptime_s


class Key(NamedTuple):
    kind: str  # person, source or pool
    name: str


class Failures(NamedTuple):
    in_a_row: int
    last: Moment


Tally = Mapping[Key, Failures]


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
    excess = failures.in_a_row - (POOL_FAILURES if key.kind == "pool" else FREE_FAILURES) if failures else -1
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
    forgiven = {person, *_source_keys(claim)}
    return Ruling({key: failures for key, failures in tally.items() if key not in forgiven}, None)


def _source_keys(claim: Claim) -> list[Key]:
    return [Key("source", claim.source), *([Key("pool", claim.pool)] if claim.pool else [])]


def _failed(tally: Tally, keys: list[Key], now: Moment) -> Tally:
    return {**tally, **{key: Failures(1 + (tally[key].in_a_row if key in tally else 0), now) for key in keys}}
