"""Client settings from flags, the environment and files. No message here shows a secret."""

import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.net.sasl import SASL_MECHANISMS
from kafka.net.sasl.oauth import AbstractTokenProvider

from .._base.errors import InputError

log = logging.getLogger("streamsim")

_PREFIX = "STREAMSIM_KAFKA_"
_DEFAULTS = (
    KafkaAdminClient.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG
)
_OURS = {
    "auto_offset_reset",
    "allow_auto_create_topics",
    "bootstrap_servers",
    "enable_auto_commit",
    "group_id",
    "isolation_level",
    "transactional_id",
    *(f"{part}_{job}" for part in ("key", "value") for job in ("serializer", "deserializer")),
}
_CHOICES: dict[str, dict[str, Any]] = {
    "security_protocol": {n: n.upper() for n in ("plaintext", "ssl", "sasl_plaintext", "sasl_ssl")},
    "sasl_mechanism": {name.lower(): name for name in SASL_MECHANISMS},
    "compression_type": {"none": None} | {n: n for n in ("gzip", "snappy", "lz4", "zstd")},
    "acks": {"all": "all", "-1": -1, "0": 0, "1": 1},
    "client_dns_lookup": {
        n: n for n in ("use_all_dns_ips", "resolve_canonical_bootstrap_servers_only")
    },
}
_TOKEN_FILE = "sasl_oauth_token_file"
# The start of each name that only some mechanisms use, and those mechanisms.
_CREDENTIALS = {
    "sasl_plain_": ("PLAIN", "SCRAM"),
    "sasl_oauth_": ("OAUTH",),
    "sasl_kerberos_": ("GSSAPI", "SSPI"),
}
# What Kubernetes sets for a Service whose name starts with streamsim-kafka.
_SERVICE_LINK = re.compile(
    r"(.*_)?(service_(host|port(_.*)?)|port(_\d+_[a-z]+(_[a-z]+)?)?)"
).fullmatch
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def from_environment(prefix: str) -> dict[str, Any]:
    """After the prefix, NAME gives a value, and NAME_FILE a file that holds it."""
    settings = {}
    for variable, value in os.environ.items():
        name = variable.removeprefix(prefix).lower()
        if variable.startswith(prefix) and not _SERVICE_LINK(name):
            if name.endswith("_file") and name != _TOKEN_FILE:
                name, value = name.removesuffix("_file"), _read_secret(value)
            settings[name] = value
    return settings


def client_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are given win over the environment's."""
    settings = from_environment(_PREFIX)
    settings |= {
        name.lower().replace(".", "_").replace("-", "_"): value for name, value in given.items()
    }
    if path := settings.pop(_TOKEN_FILE, None):
        settings["sasl_oauth_token_provider"] = _TokenFile(path)
    settings = {name: _converted(name, value) for name, value in settings.items()}
    _refuse_unused_credentials(settings)
    return settings


class _TokenFile(AbstractTokenProvider):  # type: ignore[misc]
    """An OAuth token in a file, read for each connection so that it can be replaced."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.token()

    def token(self) -> str:
        return _read_secret(self._path).strip()


def _refuse_unused_credentials(settings: Mapping[str, Any]) -> None:
    protocol = settings.get("security_protocol", "PLAINTEXT")
    mechanism = settings.get("sasl_mechanism")
    if "SASL" in protocol and not mechanism:
        raise InputError(f"security_protocol {protocol} needs the Kafka setting sasl_mechanism")
    if mechanism == "OAUTHBEARER" and "sasl_oauth_token_provider" not in settings:
        raise InputError(f"OAUTHBEARER needs the Kafka setting {_TOKEN_FILE}")
    for name in sorted(name for name, value in settings.items() if value is not None):
        layer, shown = name.partition("_")[0].upper(), name.replace("_provider", "_file")
        if layer in ("SASL", "SSL") and layer not in protocol:
            raise InputError(
                f"the Kafka setting {shown} would not be used with security_protocol {protocol}"
            )
        for start, users in _CREDENTIALS.items():
            if name.startswith(start) and not str(mechanism).startswith(users):
                raise InputError(
                    f"the Kafka setting {shown} would not be used with sasl_mechanism {mechanism}"
                )


def _read_secret(path: str) -> str:
    try:
        return Path(path).read_text().rstrip("\r\n")
    except OSError as error:
        raise InputError(f"cannot read the secret in {path}: {error.strerror}") from None


def _converted(name: str, value: Any) -> Any:
    if name in _OURS:
        raise InputError(f"the Kafka setting {name} is streamsim's own to set")
    if name not in _DEFAULTS:
        raise InputError(f"kafka-python has no setting called {name}")
    if choices := _CHOICES.get(name):
        if (choice := str(value).strip().lower()) not in choices:
            raise InputError(f"the Kafka setting {name} takes one of {', '.join(choices)}")
        return choices[choice]
    default = _DEFAULTS[name]
    try:
        if name == "api_version" and isinstance(value, str | float):
            return tuple(map(int, str(value).split(".")))
        if not isinstance(value, str):
            return value
        if isinstance(default, bool):
            return _TRUTHS[value.lower()]
        if isinstance(default, int | float) or name.endswith("_bytes"):
            return int(value)
    except (ValueError, KeyError):
        kind = "true or false" if isinstance(default, bool) else "a number"
        raise InputError(f"the Kafka setting {name} takes {kind}") from None
    if default is not None and not isinstance(default, str):
        raise InputError(f"the Kafka setting {name} cannot be given as text")
    return value
