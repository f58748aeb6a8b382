from rtspk.service.access.reader import INPUT_EVENT, codes, typed


def test_codes_end_as_readers_and_keypads_end_them():
    assert list(codes(iter([b"12", b"34\r\n\x020A1B\x03", b"567#", b"9"]))) == ["1234", "0A1B", "567"]


def test_a_half_typed_code_is_forgotten():
    assert list(codes(iter([b"99", b"1234\n"]), iter([0, 60]).__next__)) == ["1234"]


def test_a_fob_held_to_the_reader_is_one_claim():
    assert list(codes(iter([b"\x020A1B\x03"] * 5), iter([1, 1.1, 1.2, 1.3, 9]).__next__)) == ["0A1B"] * 2


def test_key_presses_become_digits():
    events = (INPUT_EVENT.pack(0, 0, 1, code, value) for code in (2, 11, 42, 73, 28) for value in (1, 2, 0))
    assert typed(b"".join(events)) == b"109\n"
