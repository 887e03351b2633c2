"""Who may ask: API keys, signed picture addresses, and the Host of a request on loopback."""

import hashlib
import hmac
import re
import time
from collections.abc import Mapping

from wordsight.errors import Forbidden, InvalidInput, Unauthenticated
from wordsight.settings import ServerSettings, is_loopback, listed

# A match in an answer's JSON. Inside a string, its quotes would be escaped.
_MATCH = re.compile(rb'(?<=[\[,])\{"id":"([0-9a-f]+)"')
_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[^:]*))(?::[0-9]*)?")


class Access:
    def __init__(self, settings: ServerSettings) -> None:
        keys = [key.encode() for key in settings.keys]
        self._on_loopback = is_loopback(settings.host)
        if not (keys or self._on_loopback or settings.no_auth):
            raise InvalidInput(
                f"On {settings.host}, anyone who can reach this machine could use the server. "
                "Set WORDSIGHT_API_KEYS, or pass --no-auth."
            )
        self.needs_key = bool(keys)
        # Digests are all of one length, so comparing them does not reveal a key's.
        self._digests = [hashlib.sha256(key).digest() for key in keys]
        # Signed addresses get passed around, so guessing a key from one is made slow.
        self._secrets = [
            hashlib.pbkdf2_hmac("sha256", key, b"wordsight picture URL", 200_000) for key in keys
        ]
        self._ttl = settings.picture_url_ttl
        self._hosts = {host.lower() for host in listed(settings.allowed_hosts)}
        self._last_host = b"localhost"

    def check_key(self, authorization: bytes, api_key: bytes) -> None:
        scheme, _, token = authorization.partition(b" ")
        digest = hashlib.sha256(api_key or (token if scheme.lower() == b"bearer" else b"")).digest()
        if not sum(hmac.compare_digest(digest, each) for each in self._digests):
            raise Unauthenticated("A valid API key is needed. Send `Authorization: Bearer KEY`.")

    def check_metadata(self, metadata: Mapping[str, str]) -> None:
        """A gRPC call's key, where one is needed."""
        if self.needs_key:
            self.check_key(*(metadata.get(n, "").encode() for n in ("authorization", "x-api-key")))

    def check_host(self, header: bytes) -> None:
        """A web page can point its own name at 127.0.0.1, but cannot change its Host header."""
        if not self._on_loopback or header == self._last_host:
            return
        parts = _HOST.fullmatch(header.decode("latin-1").lower())
        name = (parts["v6"] or parts["name"]) if parts else ""
        if not (is_loopback(name) or name in self._hosts):
            raise Forbidden(
                "This server answers only to localhost. "
                "Behind a proxy, add the public name to WORDSIGHT_ALLOWED_HOSTS."
            )
        self._last_host = header

    def with_urls(self, item: bytes) -> bytes:
        """Give each match an address that needs no key, since an <img> cannot send one."""
        # Rounded, so that a browser sees the same address for a while and can cache the picture.
        now = int(time.time())
        expires = b"%d" % (now - now % max(1, self._ttl // 10) + self._ttl)

        def signed(match: re.Match[bytes]) -> bytes:
            signature = _signature(self._secrets[0], match[1], expires)
            url = b"/v1/images/%b?expires=%b&signature=%b" % (match[1], expires, signature)
            return b'%b,"url":"%b"' % (match[0], url)

        return _MATCH.sub(signed, item)

    def check_signature(self, picture_id: str, expires: str, signature: str) -> None:
        signed = (_signature(s, picture_id.encode(), expires.encode()) for s in self._secrets)
        if not sum(hmac.compare_digest(signature.encode(), each) for each in signed):
            raise Forbidden("The picture's address has a wrong signature.")
        if int(expires) < time.time():
            raise Forbidden("The picture's address has expired. Ask for its match again.")


def _signature(secret: bytes, picture_id: bytes, expires: bytes) -> bytes:
    message = b"%b/%b" % (picture_id, expires)
    return hashlib.blake2b(message, key=secret, digest_size=16).hexdigest().encode()
