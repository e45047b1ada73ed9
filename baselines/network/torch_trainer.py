"""The agent loop for learners that use PyTorch."""

from contextlib import AbstractContextManager
from typing import Any

from typing_extensions import override

from baselines.network.agent_trainer import AgentTrainer
from baselines.torch_tools import isolated


class TorchAgentTrainer(AgentTrainer):
    """`AgentTrainer`, on one thread and away from the caller's global generators."""

    @classmethod
    @override
    def isolation(cls) -> AbstractContextManager[Any]:
        return isolated()


class SB3AgentTrainer(TorchAgentTrainer):
    """SB3 keeps part of its state in global generators, so these runs start again rather than resume."""

    @override
    def snapshot(self) -> None:
        return None
