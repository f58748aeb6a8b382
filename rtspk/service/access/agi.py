"""Asterisk's EAGI: commands on stdout, answers on stdin, and the caller's 8 kHz audio on descriptor 3."""

import os
import re
import select
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from rtspk.audio.raw import decode_s16le
from rtspk.errors import SettingsError
from rtspk.judge import TOO_SHORT
from rtspk.model import Model
from rtspk.service.access.guard import Guard, Hearing, Outcome
from rtspk.service.access.record import MAX_CODE

RATE = 8000
AUDIO = 3
DIGIT_MS = 5000


class HungUpError(Exception):
    """The caller has gone."""


class Result(NamedTuple):
    result: str  # only "accepted" grants anything
    name: str = ""
    score: float | None = None
    reason: str = ""


def _quoted(word: object) -> str:
    """Asterisk splits a line at spaces outside quotes, and obeys backslashes."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", re.sub(r"[\x00-\x1f]", " ", str(word))) + '"'


class Call:
    def __init__(self, answers: BinaryIO, commands: int) -> None:
        self._answers, self._commands = answers, commands
        self.hung_up = False
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "hung_up", True))
        lines = iter(lambda: answers.readline(4096).decode(errors="replace").rstrip("\r\n"), "")
        self.variables: dict[str, str] = {}
        for line in lines:
            key, _, value = line.partition(":")
            self.variables.setdefault(key, value.strip())
        if "agi_request" not in self.variables and "agi_channel" not in self.variables:
            raise SettingsError("`rtspk agi` is for Asterisk to run, with EAGI(); see docs/access.md")

    def command(self, verb: str, *words: object) -> str:
        """The command's result."""
        try:
            os.write(self._commands, " ".join([verb, *map(_quoted, words)]).encode() + b"\n")
        except BrokenPipeError:
            raise HungUpError from None
        while (answer := self._answers.readline(4096).decode(errors="replace")).startswith("HANGUP"):
            self.hung_up = True
        found = re.match(r"200 result=(\S*)", answer)
        if not answer or answer.startswith("511") or (found and found[1] == "-1"):
            raise HungUpError
        if not found:
            raise SettingsError(f"Asterisk refused {verb}: {answer.strip()}")
        return found[1]

    def report(self, result: Result) -> None:
        """The result is set last, so that it never stands beside another call's name."""
        with suppress(HungUpError):
            for key in ("name", "score", "reason", "result"):
                value = getattr(result, key)
                self.command(f"SET VARIABLE RTSPK_{key.upper()}", "" if value is None else value)

    def listen(self, hearing: Hearing, prompt: str, listen_s: float) -> None:
        """Only what is said after the prompt counts. A silent line may send no audio at all."""
        self.command("STREAM FILE", prompt, "")
        earlier = os.read(AUDIO, 1 << 20) if select.select([AUDIO], [], [], 0)[0] else b""  # empties the pipe
        rest = bytes(len(earlier) % 2)
        deadline = time.monotonic() + listen_s + 0.5
        while not hearing.complete and time.monotonic() < deadline and not self.hung_up:
            if select.select([AUDIO], [], [], 0.1)[0]:
                if not (data := os.read(AUDIO, 4096)):
                    raise HungUpError
                data = rest + data
                whole = len(data) // 2 * 2
                hearing.push(decode_s16le(data[:whole]))
                rest = data[whole:]
        if self.hung_up:
            raise HungUpError


def answer(call: Call, work: Callable[[], Result]) -> None:
    """Whatever goes wrong, the dialplan is left with a result that grants nothing."""
    try:
        call.command("SET VARIABLE RTSPK_RESULT", "error")
        if call.variables.get("agi_enhanced", "1.0").startswith("0"):
            raise SettingsError("the dialplan must run rtspk with EAGI(), not AGI(), or it gets no audio")
        call.command("ANSWER")
        call.report(work())
    except HungUpError:
        call.report(Result("hangup"))
    except Exception as error:
        call.report(Result("error", reason=str(error)))
        raise


def verify_caller(call: Call, guard: Guard, pin_prompt: str, speak_prompt: str) -> Result:
    """The caller's number names the source of the claim, and proves nothing."""
    source = "phone " + (re.sub(r"[^\w+]", "", call.variables.get("agi_callerid", ""))[:32] or "unknown")
    pin = call.command(f"GET DATA {_quoted(pin_prompt)} {DIGIT_MS} {MAX_CODE}")
    if not pin:
        return Result("timeout", reason=guard.refuse(source, "no PIN was entered").reason)
    outcome = guard.begin(source, pin, RATE, pool="phone")
    if not isinstance(outcome, Outcome):
        try:
            call.listen(outcome.hearing, speak_prompt, guard.config.listen_s)
        except HungUpError:
            guard.finish(outcome, "hung up")
            raise
        outcome = guard.finish(outcome)
    if outcome.granted:
        return Result("accepted", outcome.person or "", outcome.score, outcome.reason)
    kind = "silence" if outcome.reason == TOO_SHORT else "locked" if "locked" in outcome.reason else "rejected"
    return Result(kind, "", outcome.score, outcome.reason)


def identify_caller(call: Call, model: Model, speak_prompt: str, listen_s: float) -> Result:
    model.require_speakers()
    hearing = Hearing(model.judge.front_end, RATE, listen_s)
    call.listen(hearing, speak_prompt, listen_s)
    heard = model.judge.identify(hearing.hops, model.tolerance)
    kind = "identified" if heard.speaker else "silence" if heard.reason == TOO_SHORT else "unknown"
    return Result(kind, heard.speaker or "", max(heard.scores.values(), default=None), heard.reason or "")
