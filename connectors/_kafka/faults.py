"""Which of kafka-python's errors pass with time, and what to say of those that don't.

Its own `retriable` is no guide: a lost group membership or a closed socket is "not retriable", and
yet passes once the clients are made anew. So an error is waited out unless it is listed here.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from kafka import errors

from .._base.errors import InputError

# A producer passes on an error that it does not expect only as text.
_UNEXPECTED = re.compile(r"Unexpected error.*\[Error (\d+)\]")
_LASTING = (
    errors.AuthorizationError,
    errors.InconsistentGroupProtocolError,
    errors.InvalidConfigurationError,
    errors.InvalidGroupIdError,
    errors.InvalidRecordError,
    errors.InvalidReplicationFactorError,
    errors.InvalidRequiredAcksError,
    errors.InvalidSessionTimeoutError,
    errors.InvalidTopicError,
    errors.InvalidTransactionTimeoutError,
    errors.KafkaConfigurationError,
    errors.MessageSizeTooLargeError,
    errors.PolicyViolationError,
    errors.UnsupportedCodecError,
    errors.UnsupportedCompressionTypeError,
    errors.UnsupportedForMessageFormatError,
    errors.UnsupportedSaslMechanismError,
)


class Refused(InputError):
    """An error from Kafka that waiting would not mend."""


def explain(error: BaseException) -> str:
    text = " ".join(str(error).split())
    return text if type(error).__name__ in text else f"{type(error).__name__}: {text}"


def lasting_cause(error: BaseException, right: str = "", resource: str = "") -> str | None:
    """`right` on `resource` is what the work needed, unless the error names another resource."""
    if type(error) is errors.KafkaError and (code := _UNEXPECTED.search(str(error))):
        error = errors.for_code(int(code[1]))()
    if isinstance(error, errors.ClusterAuthorizationFailedError) and right == "Write":
        resource += ", or before Kafka 2.8 IdempotentWrite on the cluster"
    if isinstance(error, errors.TopicAuthorizationFailedError) and not resource.startswith("topic"):
        names = error.args[0] if error.args else ""
        right = "Read"
        resource = f"topic {names if isinstance(names, str) else ', '.join(sorted(names))}"
    if isinstance(error, errors.AuthorizationError) and resource:
        return f"Kafka denies this user {right} on {resource}"
    if isinstance(error, errors.UnsupportedCodecError):
        return f"a topic is compressed by a codec that is not installed ({explain(error)})"
    return explain(error) if isinstance(error, _LASTING) else None


@contextmanager
def needing(right: str, resource: str) -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        if cause := lasting_cause(error, right, resource):
            raise Refused(cause) from None
        raise
