"""The shape of every answer, errors above all."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.types import Scope

from app.api.exchange import exchange_of
from app.errors import CATALOGUE, SnipError, describe_problems

# Their own messages name hosts, roles and folders, which are for the log.
_PRIVATE = "database_unavailable", "model_unavailable"


class RateLimitError(SnipError):
    def __init__(self, rate: float, retry_after: int) -> None:
        super().__init__("rate_limited", f"This key may make {rate:g} request(s) a second.")
        self.retry_after = retry_after


class Problem(BaseModel):
    code: str = Field(json_schema_extra={"enum": list(CATALOGUE)})
    message: str


class ErrorBody(BaseModel):
    error: Problem


def json_response(body: BaseModel, status: int = 200) -> Response:
    """Fields that were never set are left out."""
    return Response(body.model_dump_json(exclude_unset=True), status, media_type="application/json")


def error_response(scope: Scope, error: SnipError) -> Response:
    exchange_of(scope).error = error
    message = CATALOGUE[error.code].meaning if error.code in _PRIVATE else error.message
    message = message.encode(errors="replace").decode()
    response = json_response(
        ErrorBody(error=Problem(code=error.code, message=message)), error.status
    )
    if error.status in (429, 503):
        response.headers["Retry-After"] = str(getattr(error, "retry_after", 1))
    if error.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def documented_errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The catalogue's errors with these statuses, for OpenAPI."""
    return {
        status: {
            "model": ErrorBody,
            "description": " ".join(
                f"`{code}`: {kind.meaning}"
                for code, kind in CATALOGUE.items()
                if kind.status == status
            ),
        }
        for status in statuses
    }


def _as_ours(error: Exception) -> SnipError:
    if isinstance(error, RequestValidationError):
        problems = [
            {**problem, "loc": problem["loc"][1:] or problem["loc"]} for problem in error.errors()
        ]
        if problems[0]["type"] == "json_invalid" or isinstance(error.body, bytes):
            message = "The body must be valid JSON, sent with `Content-Type: application/json`."
            return SnipError("invalid_request", message)
        return SnipError("invalid_request", describe_problems(problems))
    if isinstance(error, HTTPException) and not isinstance(error.__cause__, SnipError):
        codes = {404: "not_found", 405: "method_not_allowed"}
        return SnipError(codes.get(error.status_code, "invalid_request"), f"{error.detail}.")
    cause = error if isinstance(error, SnipError) else error.__cause__
    assert isinstance(cause, SnipError)
    return cause


async def _handle(request: Request, error: Exception) -> Response:
    response = error_response(request.scope, _as_ours(error))
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def handle_errors(app: FastAPI) -> None:
    for kind in SnipError, RequestValidationError, HTTPException:
        app.add_exception_handler(kind, _handle)
