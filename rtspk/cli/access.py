"""allow, revoke, unlock, log and agi."""

import sys
from typing import Annotated

from typer import Argument, Option, prompt

from rtspk.cli.options import ConfigFile, Json, ModelFile, Name, store_at
from rtspk.cli.output import say, say_json, table, write


def allow(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Without one, lists who is allowed.")] = None,
    model: ModelFile = None,
    no_code: Annotated[bool, Option("--no-code", help="For a door that opens to voice alone.")] = False,
    label: Annotated[str | None, Option(metavar="TEXT", help="What to call this code, such as 'blue fob'.")] = None,
) -> None:
    """Let someone in by code and voice. The code is typed, or on stdin."""
    store = store_at(model)
    if name is None:
        for person, active, labels in store.allowed():
            off = "" if active else " (off: the voice that was allowed is gone or has changed)"
            say(person + off + (f": {', '.join(labels)}" if labels else ""))
        return
    name, code = store.load().enrolled(name), None
    if not no_code:
        asked = sys.stdin.isatty()
        code = prompt("Code or fob", hide_input=True, confirmation_prompt=True) if asked else sys.stdin.readline(1024)
    say(" ".join([f"Allowed {name}.", *store.allow(name, code, label)]))


def revoke(
    name: Name,
    model: ModelFile = None,
    label: Annotated[str | None, Option(metavar="TEXT", help="Only the code with this label.")] = None,
) -> None:
    """Take away someone's access, or one of their codes."""
    store_at(model).revoke(name, label)
    say(f"Revoked {name}." if label is None else f"Revoked '{label}' of {name}.")


def unlock(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="A person or source. Default: all.")] = None,
    model: ModelFile = None,
) -> None:
    """Clear the waits that follow failed attempts."""
    cleared = store_at(model).unlock(name)
    say(
        f"Cleared the failures of {name or 'everyone'}."
        if cleared
        else f"No failures stand against {name or 'anyone'}."
    )


def log(
    model: ModelFile = None,
    last: Annotated[
        int | None, Option(min=1, max=10**6, help="How many attempts. Default: 50, or all for CSV.")
    ] = None,
    person: Annotated[str | None, Option(metavar="NAME", help="Only this person's.")] = None,
    outcome: Annotated[str | None, Option(help="Only those granted, refused or open.")] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="From this day on, as in 2027-01-31.")] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="Up to and including this day.")] = None,
    erase: Annotated[str | None, Option(metavar="NAME", help="Delete this person's attempts instead.")] = None,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    as_json: Json = False,
) -> None:
    """Show the attempts at the door and on the phone."""
    from rtspk.model.exports import attempts_csv, dated, moment
    from rtspk.model.record import Filter

    if erase is not None:
        say(f"Erased {store_at(model).erase_attempts(erase)} attempts.")
        return
    wanted = Filter(person, outcome, moment(since), moment(until, end_of_day=True))
    attempts = store_at(model).attempts(last or (10**6 if as_csv else 50), wanted)
    if as_csv:
        write(attempts_csv(attempts))
    elif as_json:
        for attempt in dated(attempts):
            say_json(attempt)
    else:
        rows = (["-" if value is None else value for value in attempt.values()] for attempt in dated(attempts))
        table(("When", "Source", "Claim", "Score", "Outcome", "Reason"), rows)


def agi(
    model: ModelFile = None,
    config: ConfigFile = None,
    identify: Annotated[bool, Option("--identify", help="Only name the caller, which grants nothing.")] = False,
    pin_prompt: Annotated[str, Option(help="Asterisk's sound that asks for the PIN.")] = "vm-password",
    speak_prompt: Annotated[str, Option(help="Asterisk's sound that asks the caller to speak.")] = "beep",
) -> None:
    """Verify a caller's PIN and voice, as Asterisk's EAGI program."""
    from rtspk.access import agi as eagi
    from rtspk.access.guard import Guard
    from rtspk.service.config import load_config

    call = eagi.Call(sys.stdin.buffer, sys.stdout.fileno())

    def work() -> eagi.Result:
        settings = load_config(config)
        store = store_at(model or settings.model)
        loaded = store.current()
        loaded.tolerance = settings.tolerance or loaded.tolerance
        if identify:
            return eagi.identify_caller(call, loaded, speak_prompt, settings.access.listen_s)
        return eagi.verify_caller(call, Guard(store, settings.access), pin_prompt, speak_prompt)

    eagi.answer(call, work)
