from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from rtspk.access.reader import INPUT_EVENT, codes, typed


def test_codes_end_as_readers_and_keypads_end_them():
    chunks = [b"12", b"34\r\n", b"\x020A1B\x03", b"5678#", b"9"]
    assert list(codes(iter(chunks), count(1).__next__)) == ["1234", "0A1B", "5678"]


@given(st.binary(min_size=100, max_size=800), st.integers(1, 64))
def test_noise_on_the_line_is_at_most_one_claim_and_spoils_no_later_fob(noise, size):
    chunks = [noise[start : start + size] for start in range(0, len(noise), size)]
    times = [*(1 + n / 960 * size / 2 for n in range(len(chunks))), 9]
    *before, last = codes(iter([*chunks, b"\x020A1B\x03"]), iter(times).__next__)
    assert (len(before) <= 1, last) == (True, "0A1B")


def test_what_nobody_could_have_as_a_code_is_no_claim():
    assert list(codes(iter([b"12\n", b"\xff\xfe\x80\x81\x82\n", b"\x91", b"1234\n"]), count(1).__next__)) == ["1234"]


def test_a_half_typed_code_is_forgotten():
    assert list(codes(iter([b"99", b"1234\n"]), iter([0, 60]).__next__)) == ["1234"]


def test_a_fob_held_to_the_reader_is_one_claim():
    assert list(codes(iter([b"\x020A1B\x03"] * 5), iter([1, 1.1, 2.6, 4.1, 9]).__next__)) == ["0A1B"] * 2


def test_key_presses_become_digits():
    events = (INPUT_EVENT.pack(0, 0, 1, code, value) for code in (2, 11, 42, 73, 28) for value in (1, 2, 0))
    assert typed(b"".join(events)) == b"109\n"
