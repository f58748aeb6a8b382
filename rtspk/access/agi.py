"""Asterisk's EAGI: commands on stdout, answers on stdin, and the caller's 8 kHz audio on descriptor 3."""

import os
import re
import select
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from rtspk.access.guard import Guard, Hearing, Outcome
from rtspk.audio.raw import decode_s16le
from rtspk.errors import SettingsError
from rtspk.model.model import Model
from rtspk.model.record import MAX_CODE
from rtspk.scoring.verdict import NOT_SPEECH, TOO_SHORT

RATE = 8000
AUDIO = 3
DIGIT_MS = 5000
SILENCE = (TOO_SHORT, NOT_SPEECH)


class HungUpError(Exception):
    """The caller has gone."""


class PromptError(SettingsError):
    """Asterisk could not play a sound to a caller who is still there."""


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
        self._reading, self._odd = threading.Lock(), b""
        threading.Thread(target=self._drain, daemon=True).start()

    def command(self, verb: str, *words: object) -> str:
        """The command's result."""
        try:
            os.write(self._commands, " ".join([verb, *map(_quoted, words)]).encode() + b"\n")
        except BrokenPipeError:
            raise HungUpError from None
        while (answer := self._answers.readline(4096).decode(errors="replace")).startswith("HANGUP"):
            self.hung_up = True
        found = re.match(r"200 result=(\S*)", answer)
        if not answer or answer.startswith("511"):
            raise HungUpError
        if not found:
            raise SettingsError(f"Asterisk refused {verb}: {answer.strip()}")
        return found[1]

    def play(self, verb: str, prompt: str, *words: object) -> str:
        """Asterisk answers -1 both to a hang-up and to a missing sound. It signals the first before its next answer."""
        if (result := self.command(verb, prompt, *words)) == "-1":
            self.command("SET VARIABLE RTSPK_RESULT", "error")
            if self.hung_up:
                raise HungUpError
            raise PromptError(f"Asterisk cannot play the sound '{prompt}'; is it installed, in this language?")
        return result

    def report(self, result: Result) -> None:
        """The result is set last, so that it never stands beside another call's name."""
        with suppress(HungUpError):
            for key in ("name", "score", "reason", "result"):
                value = getattr(result, key)
                self.command(f"SET VARIABLE RTSPK_{key.upper()}", "" if value is None else value)

    def listen(self, hearing: Hearing, prompt: str, listen_s: float) -> None:
        """Only what is said after the prompt counts. A silent line may send no audio at all."""
        self.play("STREAM FILE", prompt, "")
        deadline = time.monotonic() + listen_s + 0.5
        with self._reading:
            self._read(0, 1 << 20)
            while not hearing.complete and time.monotonic() < deadline and not self.hung_up:
                hearing.push(decode_s16le(self._read(0.1)))
        if self.hung_up:
            raise HungUpError

    def _read(self, timeout_s: float, size: int = 4096) -> bytes:
        """Whole samples, perhaps none."""
        if not select.select([AUDIO], [], [], timeout_s)[0]:
            return b""
        if not (data := os.read(AUDIO, size)):
            raise HungUpError
        data = self._odd + data
        whole = len(data) // 2 * 2
        self._odd = data[whole:]
        return data[:whole]

    def _drain(self) -> None:
        """Discards what is not listened to. A full pipe makes Asterisk log a warning for every frame."""
        with suppress(HungUpError, OSError):
            while select.select([AUDIO], [], []):
                with self._reading:
                    self._read(0, 1 << 20)


def answer(call: Call, work: Callable[[], Result]) -> None:
    """Whatever goes wrong, the dialplan is left with a result that grants nothing."""
    try:
        call.command("SET VARIABLE RTSPK_RESULT", "error")
        if call.variables.get("agi_enhanced", "1.0").startswith("0"):
            raise SettingsError("the dialplan must run rtspk with EAGI(), not AGI(), or it gets no audio")
        if call.command("ANSWER") == "-1":
            raise HungUpError
        call.report(work())
    except HungUpError:
        call.report(Result("hangup"))
    except Exception as error:
        call.report(Result("error", reason=str(error)))
        raise


def verify_caller(call: Call, guard: Guard, pin_prompt: str, speak_prompt: str) -> Result:
    """The caller's number names the source of the claim, and proves nothing."""
    source = "phone " + (re.sub(r"[^\w+]", "", call.variables.get("agi_callerid", ""))[:32] or "unknown")
    pin = call.play("GET DATA", pin_prompt, DIGIT_MS, MAX_CODE)
    if not pin:
        return Result("timeout", reason=guard.refuse(source, "no PIN was entered").reason)
    outcome = guard.begin(source, pin, RATE, pool="phone")
    if not isinstance(outcome, Outcome):
        try:
            call.listen(outcome.hearing, speak_prompt, guard.config.listen_s)
        except HungUpError:
            guard.finish(outcome, "hung up")
            raise
        except PromptError:
            guard.finish(outcome, "the prompt could not be played", our_fault=True)
            raise
        outcome = guard.finish(outcome)
    if outcome.granted:
        return Result("accepted", outcome.person or "", outcome.score, outcome.reason)
    kind = "silence" if outcome.reason in SILENCE else "locked" if "locked" in outcome.reason else "rejected"
    return Result(kind, "", outcome.score, outcome.reason)


def identify_caller(call: Call, model: Model, speak_prompt: str, listen_s: float) -> Result:
    model.require_speakers()
    hearing = Hearing(model.front_end, RATE, listen_s)
    call.listen(hearing, speak_prompt, listen_s)
    heard = model.recogniser.identify(hearing.hops, model.tolerance)
    kind = "identified" if heard.speaker else "silence" if heard.reason in SILENCE else "unknown"
    return Result(kind, heard.speaker or "", max(heard.scores.values(), default=None), heard.reason or "")
