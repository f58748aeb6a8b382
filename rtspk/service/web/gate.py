"""Who may use the API, and from where.

There is no cookie. The page sends a token in a header, which no form and no other site can make a browser do.
"""

import hashlib
import hmac
import ipaddress
import socket
import time
from contextlib import suppress

from aiohttp import web

SESSION_S = 30 * 86400
FREE_TRIES, LONGEST_WAIT_S, FORGET_S = 5, 300.0, 3600.0
MAX_ADDRESSES = 256  # beyond these, addresses share one count
# Names that nobody can register, so that DNS rebinding cannot lead a browser here.
HOME_SUFFIXES = (".local", ".localhost", ".lan", ".home", ".home.arpa", ".internal", ".localdomain")


class Refusal(Exception):
    def __init__(self, status: int, sentence: str) -> None:
        super().__init__(sentence)
        self.status = status


def _is_loopback(address: str | None) -> bool:
    with suppress(ValueError):
        parsed = ipaddress.ip_address(address or "")
        return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback
    return False


def _has_tls(request: web.Request) -> bool:
    """Its own, or that of a proxy on this device."""
    return request.secure or (_is_loopback(request.remote) and request.headers.get("X-Forwarded-Proto") == "https")


def is_private(request: web.Request) -> bool:
    """Whether nobody on the network can read the request."""
    forwarded = any(name.lower().startswith(("x-forwarded", "forwarded", "x-real-ip")) for name in request.headers)
    return _has_tls(request) or (_is_loopback(request.remote) and not forwarded)


def require_private(request: web.Request) -> None:
    if not is_private(request):
        raise Refusal(403, "this concerns who opens the door, so it needs HTTPS (web.cert_file) or the device itself")


class Gate:
    def __init__(self, password: str, own_host: str) -> None:
        self._password = password.encode()
        self._key = hashlib.scrypt(self._password, salt=b"rtspk session", n=2**12, r=8, p=1)
        self._hosts = {own_host.lower(), socket.gethostname().lower()}
        self._failures: dict[str | None, tuple[int, float]] = {}

    def check_origin(self, request: web.Request) -> None:
        try:
            host = (request.url.host or "").lower().rstrip(".")
        except ValueError:
            raise Refusal(400, "the Host header is not a host") from None
        is_address = ":" in host or host.replace(".", "").isdigit()
        if not (
            _has_tls(request) or is_address or "." not in host or host in self._hosts or host.endswith(HOME_SUFFIXES)
        ):
            raise Refusal(403, "use this device's address or its .local name, or set up HTTPS")
        if request.headers.get("Origin", f"//{request.host}").partition("//")[2] != request.host:
            raise Refusal(403, "requests from other sites are refused")

    def authenticate(self, request: web.Request) -> None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secret:
            raise Refusal(401, "log in, or send the password as a bearer token")
        expiry = secret.partition(".")[0]
        if not (hmac.compare_digest(_bytes(secret), _bytes(self._token(expiry))) and int(expiry) > time.time()):
            self.check_password(request, secret)

    def check_password(self, request: web.Request, password: str) -> None:
        """During a wait even the right one is refused, or the wait would slow nobody."""
        now = time.monotonic()
        self._failures = {address: past for address, past in self._failures.items() if now < past[1] + FORGET_S}
        address = request.remote if request.remote in self._failures or len(self._failures) < MAX_ADDRESSES else None
        count, last = self._failures.get(address, (0, 0.0))
        if count >= FREE_TRIES and (left := last + min(2.0 ** (count - FREE_TRIES + 1), LONGEST_WAIT_S) - now) > 0:
            raise Refusal(429, f"too many wrong passwords; try again in {left + 0.5:.0f} s")
        if not hmac.compare_digest(_bytes(password.strip()), self._password):
            self._failures[address] = min(count + 1, 99), now
            raise Refusal(401, "wrong password")

    def new_token(self) -> str:
        """It outlasts a restart, and dies with a change of password."""
        return self._token(str(round(time.time() + SESSION_S)))

    def _token(self, expiry: str) -> str:
        return f"{expiry}.{hmac.digest(self._key, _bytes(expiry), 'sha256').hex()}"


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
