from rtspk.access.rules import Attempt, Claim, admit, conclude, excuse, wait_s
from rtspk.model.record import Key, Moment

ANA = Claim("reader", "ana")


def at(seconds, boot="first"):
    return Moment(boot, seconds)


def failing(claims, tally=()):
    tally = dict(tally)
    for claim in claims:
        tally = admit(tally, claim, True, at(1000)).tally
    return tally


def test_waits_begin_after_five_failures_and_double_up_to_an_hour():
    tally, now, waits = {}, 0, []
    for _ in range(14):
        tally, refusal = admit(tally, ANA, True, at(now))
        assert refusal is None
        waits.append(wait_s(tally, Key("person", "ana"), at(now)))
        now += waits[-1]
    assert waits == [0, 0, 0, 0, 30, 60, 120, 240, 480, 960, 1920, 3600, 3600, 3600]


def test_a_grant_clears_the_count():
    tally = conclude(failing([ANA] * 5), Attempt(ANA, at(1000), 8), "ana", True, at(1004)).tally
    assert admit(tally, ANA, True, at(1005)).refusal is None


def test_a_member_cannot_guess_between_grants_of_their_own():
    tally, guesses = {}, 0
    for now in range(0, 600, 5):
        tally, refusal = admit(tally, Claim("reader"), True, at(now))
        guesses += refusal == "unknown code"
        tally, refusal = admit(tally, ANA, True, at(now))
        if not refusal:
            tally = conclude(tally, Attempt(ANA, at(now), 8), "ana", True, at(now + 3)).tally
    assert guesses <= 9  # as many as without any grant


def test_a_few_slips_an_hour_never_lock_a_reader_and_faded_sources_are_dropped():
    tally = failing([Claim("phone 1")])
    for now in range(2000, 90000, 1000):
        tally, refusal = admit(tally, Claim("reader"), True, at(now))
        assert refusal == "unknown code"
    assert list(tally) == [Key("source", "reader")]


def test_an_excused_attempt_takes_back_its_own_failure_and_no_other():
    assert excuse(failing([ANA] * 3), Attempt(ANA, at(1000), 8)) == failing([ANA] * 2)


def test_one_persons_failures_lock_out_nobody_else():
    tally = failing([ANA] * 9)
    assert admit(tally, Claim("mqtt", "ana"), True, at(1001)).refusal == "person locked out"
    assert admit(tally, Claim("reader", "ben"), True, at(1001)).refusal is None


def test_guessing_stops_one_source_only():
    tally = failing([Claim("mqtt")] * 9)
    assert admit(tally, Claim("mqtt", "ana"), True, at(1001)).refusal == "source locked out"
    assert admit(tally, ANA, True, at(1001)).refusal is None


def test_inventing_numbers_does_not_speed_up_guessing():
    tally = failing([Claim(f"phone {n}", pool="phone") for n in range(25)])
    assert admit(tally, Claim("phone 99", "ana", pool="phone"), True, at(1001)).refusal == "source locked out"
    assert admit(tally, Claim("phone 98", "ana"), True, at(1001)).refusal is None


def test_a_reboot_does_not_shorten_a_wait():
    tally = failing([ANA] * 5)
    assert [admit(tally, ANA, True, at(s, "second")).refusal for s in (29, 31)] == ["person locked out", None]


def test_a_decision_that_comes_late_opens_nothing():
    assert conclude({}, Attempt(ANA, at(0), 8), "ana", True, at(60)).refusal == "too late"
