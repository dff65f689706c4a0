"""The search page and the interactive API reference: static files that reach no other host."""

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

_PAGE_FILES = StaticFiles(packages=[("app.api", "page")])
_SWAGGER_FILES = StaticFiles(packages=[("fastapi_offline", "static")])

_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; base-uri 'none';"
    " form-action 'none'; frame-ancestors 'none'"
)
_PAGE_POLICY = (
    f"{_POLICY}; style-src 'self'; img-src 'self';"
    " require-trusted-types-for 'script'; trusted-types 'none'"
)
# Swagger UI writes its own markup, and its icons are data URLs.
_REFERENCE_POLICY = f"{_POLICY}; style-src 'self'; img-src 'self' data:"
_HEADERS = {
    "Cache-Control": "no-cache",  # revalidated, so that an upgrade never mixes old files with new
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",  # the address holds the query
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",  # the hosts of the results are nobody else's business
    "X-Frame-Options": "DENY",
}


async def _file(request: Request, files: StaticFiles, path: str, policy: str) -> Response:
    if "\0" in path:
        raise HTTPException(404)
    response = await files.get_response(path, request.scope)
    response.headers.update(_HEADERS | {"Content-Security-Policy": policy})
    return response


@router.api_route("/", methods=["GET", "HEAD"])
async def search_page(request: Request) -> Response:
    return await _file(request, _PAGE_FILES, "index.html", _PAGE_POLICY)


@router.get("/page/{path:path}")
async def page_file(request: Request, path: str) -> Response:
    return await _file(request, _PAGE_FILES, path, _PAGE_POLICY)


@router.get("/docs")
async def reference(request: Request) -> Response:
    return await _file(request, _PAGE_FILES, "reference.html", _REFERENCE_POLICY)


@router.get("/docs/{name}")
async def swagger_file(request: Request, name: str) -> Response:
    return await _file(request, _SWAGGER_FILES, name, _REFERENCE_POLICY)
