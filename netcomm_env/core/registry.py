"""Registration with PettingZoo and Gymnasium."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import gymnasium
import pettingzoo

NAMESPACE = "netcomm"


def register(id: str, package: str) -> None:
    """Register `netcomm/<id>`, made by the `make` functions of `package`."""
    name, arguments = f"{NAMESPACE}/{id}", {"env_id": id, "package": package}
    pettingzoo.register("aec", name, f"{__name__}:make", kwargs=arguments)
    pettingzoo.register("parallel", name, f"{__name__}:make_parallel", kwargs=arguments)
    gymnasium.register(name, f"{__name__}:make_gym", vector_entry_point=f"{__name__}:make_vec", kwargs=arguments)


def _entry_point(function: str) -> Callable[..., Any]:
    # The ID cannot be registered as `id`: Gymnasium hands these arguments back to its own `make`.
    def create(env_id: str, package: str, **options: Any) -> Any:
        return resolve_name(f"{package}:{function}")(env_id, **options)

    return create


make, make_parallel, make_gym, make_vec = map(_entry_point, ("make", "make_parallel", "make_gym", "make_vec"))
