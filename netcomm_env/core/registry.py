"""Registration with PettingZoo and Gymnasium."""

import gymnasium
import pettingzoo

NAMESPACE = "netcomm"


def register(id: str, package: str) -> None:
    """Register `netcomm/<id>`, made by the `make` functions of `package`."""
    name, arguments = f"{NAMESPACE}/{id}", {"id": id}
    pettingzoo.register("aec", name, f"{package}:make", kwargs=arguments)
    pettingzoo.register("parallel", name, f"{package}:make_parallel", kwargs=arguments)
    gymnasium.register(name, f"{package}:make_gym", vector_entry_point=f"{package}:make_vec", kwargs=arguments)
