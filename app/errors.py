"""The one catalogue of errors that users see, over HTTP and on the command line."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple


class Kind(NamedTuple):
    status: int
    meaning: str


CATALOGUE = {
    "invalid_request": Kind(422, "A parameter, a field or the body is wrong or past a limit."),
    "invalid_file": Kind(422, "A file cannot be read as links, or holds none."),
    "unauthorized": Kind(401, "The key or token is missing, unknown, revoked or expired."),
    "forbidden": Kind(403, "The key or token may not do this, or not for this owner."),
    "not_found": Kind(404, "There is no such link, owner, key or route."),
    "method_not_allowed": Kind(405, "The route does not take this method."),
    "conflict": Kind(409, "The code or name is taken, or the same job is already running."),
    "too_large": Kind(413, "The request body is past its limit."),
    "rate_limited": Kind(429, "The key has used up its rate limit."),
    "internal_error": Kind(500, "A fault in Snip. The log holds it under the request id."),
    "overloaded": Kind(503, "The service has more work than it can take."),
    "database_unavailable": Kind(503, "Postgres cannot be reached."),
    "database_unsuitable": Kind(503, "Postgres lacks something, or its schema does not match."),
    "model_unavailable": Kind(503, "A model cannot be loaded or run."),
    "invalid_setting": Kind(500, "A SNIP_* variable is wrong."),
}


class SnipError(Exception):
    """An error whose message names the cause and is fit to show."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.status = CATALOGUE[code].status

    def __str__(self) -> str:
        return self.message


def describe_problems(problems: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's validation errors as one line that names each field and echoes no input."""
    lines = []
    for problem in list(problems)[:5]:
        field = ".".join(str(part)[:60] for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        lines.append(f"{field}: {message}" if field else message)
    return "; ".join(lines)
