"""The shape of every answer, errors above all."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from app.errors import CATALOGUE, SnipError, describe_problems


class Problem(BaseModel):
    code: str = Field(json_schema_extra={"enum": list(CATALOGUE)})
    message: str


class ErrorBody(BaseModel):
    error: Problem


def json_response(body: BaseModel, status: int = 200) -> Response:
    """Fields that were never set are left out."""
    return Response(body.model_dump_json(exclude_unset=True), status, media_type="application/json")


def error_response(error: SnipError) -> Response:
    message = error.message.encode(errors="replace").decode()
    response = json_response(
        ErrorBody(error=Problem(code=error.code, message=message)), error.status
    )
    if error.status in (429, 503):
        response.headers["Retry-After"] = "1"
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


async def _handle(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        problems = [
            {**problem, "loc": problem["loc"][1:] or problem["loc"]} for problem in error.errors()
        ]
        if problems[0]["type"] == "json_invalid" or isinstance(error.body, bytes):
            message = "The body must be valid JSON, sent with `Content-Type: application/json`."
            return error_response(SnipError("invalid_request", message))
        return error_response(SnipError("invalid_request", describe_problems(problems)))
    if isinstance(error, HTTPException) and not isinstance(error.__cause__, SnipError):
        code = {404: "not_found", 405: "method_not_allowed"}.get(
            error.status_code, "invalid_request"
        )
        response = error_response(SnipError(code, f"{error.detail}."))
        response.headers.update(error.headers or {})
        return response
    cause = error if isinstance(error, SnipError) else error.__cause__
    assert isinstance(cause, SnipError)
    return error_response(cause)


def handle_errors(app: FastAPI) -> None:
    for kind in SnipError, RequestValidationError, HTTPException:
        app.add_exception_handler(kind, _handle)
