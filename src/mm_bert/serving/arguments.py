"""Where a server listens, who may call it, and its limits."""

import ipaddress
import os
from dataclasses import dataclass

from ..errors import InputError
from ..settings import check_settings, setting

TOKEN_VARIABLE = "MM_BERT_TOKEN"
SMALL_BODY = 2**16  # bytes; a request up to this size never waits or is refused because of larger ones


@dataclass(frozen=True, kw_only=True)
class ServingArguments:
    host: str = setting("127.0.0.1", "the address to listen on; any but this machine's own needs a token")
    port: int = setting(8000, "the port; 0 takes a free one", at_least=0, below=2**16)
    token: str | None = setting(None, f"the bearer token that callers must send; by default, ${TOKEN_VARIABLE}")
    no_token: bool = setting(False, "let anyone who can reach the address call it")
    allowed_hosts: str | None = setting(None, "without a token: further names that it answers to, such as a proxy's")

    max_json_mb: float = setting(64.0, "the largest JSON request", at_least=0.001)
    max_inputs: int = setting(4096, "the most inputs of one request", at_least=1)
    max_upload_mb: float = setting(2048.0, "the largest upload", at_least=0.001)
    max_minutes: float = setting(180.0, "the longest recording", at_least=0.001)
    max_requests: int = setting(256, "the most JSON requests that wait or run at once", at_least=1)
    max_uploads: int = setting(16, "the most uploads that wait or run at once", at_least=1)
    max_total_json_mb: float = setting(256.0, "the most JSON that waits or runs at once", at_least=0.001)
    max_total_upload_mb: float = setting(8192.0, "the most uploaded data that waits or runs at once", at_least=0.001)

    def __post_init__(self) -> None:
        check_settings(self)
        if self.token is not None and self.no_token:
            raise InputError("Choose one of --token and --no-token.")
        if self.token == "" or not all("!" <= letter <= "~" for letter in self.required_token or ""):
            raise InputError("A token must be one or more ASCII letters, digits or signs, with no space.")
        if not self.is_local and not self.required_token and not self.no_token:
            raise InputError(
                f"Others can reach the address {self.host!r}. Set {TOKEN_VARIABLE} or --token to a secret that "
                "callers must send, or add --no-token to let anyone call."
            )

    @property
    def required_token(self) -> str | None:
        return None if self.no_token else self.token or os.environ.get(TOKEN_VARIABLE) or None

    @property
    def is_local(self) -> bool:
        return self.host == "localhost" or (is_address(self.host) and ipaddress.ip_address(self.host).is_loopback)


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
