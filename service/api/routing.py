"""Routes that each declare, once, the least role that may call them."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from re import Pattern
from typing import Any, Literal, get_args

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException
from starlette.routing import BaseRoute, Route

from service.errors import Forbidden
from service.schemas.admin import Role

Endpoint = Callable[[Request], Awaitable[Response]]
Need = Role | Literal["no key"]

# Each role may do all that those before it may.
_RANKS = {role: rank for rank, role in enumerate(get_args(Role))}


@dataclass(frozen=True, slots=True)
class Access:
    methods: frozenset[str]
    path: str
    pattern: Pattern[str]
    needs: Need
    direct: Endpoint | None = None  # for the gate to call, without the cost of FastAPI's router

    @classmethod
    def to(cls, route: BaseRoute, needs: Need, direct: Endpoint | None = None) -> Access:
        assert isinstance(route, Route)
        return cls(frozenset(route.methods or ()), route.path, route.path_regex, needs, direct)

    def authorise(self, role: Role) -> None:
        if _RANKS[role] < _RANKS[self.needs]:
            raise Forbidden("forbidden", f"This call needs a key with the {self.needs} role.")


class Routes:
    """`get`, `post` and `delete` are as on FastAPI's router, with the role after the path."""

    def __init__(self, **settings: Any) -> None:
        self.router = APIRouter(**settings)
        self.access: list[Access] = []
        self.get, self.post, self.delete = (
            partial(self.add, [m]) for m in ("GET", "POST", "DELETE")
        )

    def add[Function: Callable[..., Any]](
        self, methods: list[str], path: str, needs: Need, *, direct: bool = False, **settings: Any
    ) -> Callable[[Function], Function]:
        """A `direct` endpoint takes only the request, and returns a response."""
        security: list[Any] = [] if needs == "no key" else [{"key": []}]
        settings["openapi_extra"] = settings.get("openapi_extra", {}) | {"security": security}

        def register(endpoint: Function) -> Function:
            self.router.add_api_route(path, endpoint, methods=methods, **settings)
            self.access.append(
                Access.to(self.router.routes[-1], needs, endpoint if direct else None)
            )
            return endpoint

        return register


class AccessTable:
    """Finds a request's route as the router would. What it does not find is never served."""

    def __init__(self, routes: Iterable[Access]) -> None:
        self._routes = list(routes)
        self._fixed = {
            (method, route.path): self._search(method, route.path)
            for route in self._routes
            for method in route.methods
            if "{" not in route.path
        }

    def find(self, method: str, path: str) -> tuple[Access | None, dict[str, str]]:
        """The route, and the parameters in its path."""
        return self._fixed.get((method, path)) or self._search(method, path)

    def refusal(self, path: str) -> HTTPException:
        allowed = {m for route in self._routes if route.pattern.match(path) for m in route.methods}
        headers = {"Allow": ", ".join(sorted(allowed))}
        return HTTPException(405, headers=headers) if allowed else HTTPException(404)

    def _search(self, method: str, path: str) -> tuple[Access | None, dict[str, str]]:
        for route in self._routes:
            if method in route.methods and (found := route.pattern.match(path)):
                return route, found.groupdict()
        return None, {}
