"""Every refusal of the API has one shape: {"errors": [{code, message, branch, line}]}."""

from typing import Any

from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError

from planner.engine.problems import Problem, Refused, quoted
from planner.engine.requests import NotNow
from planner.engine.yaml_values import TOO_DEEP
from planner.intake.submitting import RETRY_AFTER_SECONDS, QueueFull
from planner.store.accounts import AccessEnded
from planner.tools.redaction import redact_text
from planner.web.errors import BODY_TOO_LARGE, api_error, why_unauthorized


def explain_errors(api: NinjaAPI) -> None:
    kinds = (
        *(Refused, ValidationError, RequestDataTooBig, HttpError, AuthenticationError),
        *(PermissionDenied, Http404, NotNow, QueueFull, AccessEnded),
    )
    for kind in kinds:
        api.add_exception_handler(kind, _answer)


def _answer(request: HttpRequest, error: Any) -> HttpResponse:
    match error:
        case AuthenticationError() | AccessEnded():
            response = api_error(401, "unauthorized", why_unauthorized(request.headers))
            response["WWW-Authenticate"] = "Bearer"
        case PermissionDenied():
            response = api_error(403, "forbidden", str(error))
        case Http404():
            response = api_error(404, "not_found", "This workspace has no such turn.")
        case NotNow():
            response = api_error(409, "conflict", str(error))
        case QueueFull():
            response = api_error(429, "queue_full", str(error))
            response["Retry-After"] = str(RETRY_AFTER_SECONDS)
        case _:
            problems = [problem.to_json() for problem in _problems(error)]
            response = JsonResponse({"errors": problems}, status=422)
    return response


def _problems(error: Exception) -> list[Problem]:
    if isinstance(error, Refused):
        return list(error.problems)
    if isinstance(error, ValidationError):
        return list(map(_problem, error.errors[:20]))
    if isinstance(error, RequestDataTooBig) or isinstance(error.__cause__, RequestDataTooBig):
        return [Problem("too_large", BODY_TOO_LARGE)]
    if isinstance(error.__cause__, RecursionError):
        return [Problem("too_deep", TOO_DEEP)]
    return [Problem("syntax", f"The request's body is not valid JSON: {error.__cause__}")]


def _problem(detail: dict[str, Any]) -> Problem:
    within = detail["loc"][1 if detail["loc"][0] == "query" else 2 :]
    name = redact_text(".".join(map(str, within)))
    reason = detail["msg"].removeprefix("Value error, ")
    message = redact_text(f"In {quoted(name) if name else 'the request'}: {reason}.")
    return Problem("invalid_arguments" if detail["loc"][0] == "query" else "invalid_plan", message)
