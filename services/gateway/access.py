"""Access control: API keys, signed picture addresses, and the Host header on loopback."""

import hashlib
import hmac
import re
import time
from collections.abc import Mapping
from functools import lru_cache

import orjson
from itsdangerous import Signer

from wordsight.errors import Forbidden, InvalidInput, Unauthenticated
from wordsight.settings import ServerSettings, is_loopback, listed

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
        # Keys are compared as digests, so that timing does not reveal their length.
        self._digests = [hashlib.sha256(key).digest() for key in keys]
        # Slow key derivation makes it hard to guess a key from a signed address.
        secrets = [hashlib.pbkdf2_hmac("sha256", key, b"picture URL", 200_000) for key in keys]
        # The last secret signs, and all of them verify.
        self._signer = Signer(secrets[::-1], key_derivation="none", digest_method="sha256")
        self._ttl = settings.picture_url_ttl
        self._hosts = {host.lower() for host in listed(settings.allowed_hosts)}
        self._last_host = b"localhost"

    def check_key(self, authorization: bytes, api_key: bytes) -> None:
        scheme, _, token = authorization.partition(b" ")
        digest = hashlib.sha256(api_key or (token if scheme.lower() == b"bearer" else b"")).digest()
        if not sum(hmac.compare_digest(digest, each) for each in self._digests):
            raise Unauthenticated("A valid API key is needed. Send `Authorization: Bearer KEY`.")

    def check_metadata(self, metadata: Mapping[str, str]) -> None:
        """Check a gRPC call's key, if the server needs one."""
        if self.needs_key:
            self.check_key(*(metadata.get(n, "").encode() for n in ("authorization", "x-api-key")))

    def check_host(self, header: bytes) -> None:
        """Stop DNS rebinding: a page that points its name at 127.0.0.1 still sends that name."""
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
        """Give each match a signed address that needs no key, since an <img> cannot send one."""
        # Rounded, so that a browser sees the same address for a while and can cache the picture.
        now = int(time.time())
        expires = now - now % max(1, self._ttl // 10) + self._ttl
        result = orjson.loads(item)
        for match in result.get("matches", ()):
            match["url"] = _signed_url(self._signer, match["id"], expires)
        return orjson.dumps(result)

    def check_signature(self, picture_id: str, expires: str, signature: str) -> None:
        if not self._signer.verify_signature(f"{picture_id}/{expires}", signature):
            raise Forbidden("The picture's address has a wrong signature.")
        if int(expires) < time.time():
            raise Forbidden("The picture's address has expired. Ask for its match again.")


@lru_cache(2**14)
def _signed_url(signer: Signer, picture_id: str, expires: int) -> str:
    signature = signer.get_signature(f"{picture_id}/{expires}").decode()
    return f"/v1/images/{picture_id}?expires={expires}&signature={signature}"
