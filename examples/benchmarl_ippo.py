"""BenchMARL's IPPO, beside a control that is trained muted. docs/libraries.md says how to install BenchMARL."""

import tempfile

from benchmarl.algorithms import IppoConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from torchrl.envs import PettingZooWrapper

import netcomm_env


class Ring(PettingZooClass):
    """The game as a BenchMARL task, which keeps each environment that it makes."""

    def __init__(self, **options):
        super().__init__("ring", {"max_cycles": 2})  # BenchMARL means the steps in an episode.
        self.options, self.games = options, []

    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        def new_env():
            game = netcomm_env.make_parallel("ring-v0", simultaneous=True, **self.options)
            self.games.append(netcomm_env.wrappers.RecordMetrics(game))
            return PettingZooWrapper(self.games[-1], categorical_actions=True, seed=seed, device=device)

        return new_env

    def supports_discrete_actions(self):
        return True


def train(seed=0, message_noise=0.0, steps=12_000, n_agents=9):
    """Return each agent's mean reward in the last 500 rounds that it played."""
    task = Ring(n_agents=n_agents, message_noise=message_noise)
    config = ExperimentConfig.get_from_yaml()
    config.loggers, config.create_json, config.evaluation = [], False, False  # The default logs to wandb.
    config.gamma, config.lr, config.max_n_frames = 0.99, 0.01, steps
    config.on_policy_n_envs_per_worker = 1  # Further copies would get the same seed, and so the same game.
    config.on_policy_collected_frames_per_batch = 250
    config.on_policy_n_minibatch_iters, config.on_policy_minibatch_size = 4, 125
    algorithm, model = IppoConfig.get_from_yaml(), MlpConfig.get_from_yaml()
    config.share_policy_params = algorithm.share_param_critic = False  # By default all agents are one network.
    algorithm.entropy_coef, algorithm.lmbda, model.num_cells = 0.02, 1.0, [64]

    with tempfile.TemporaryDirectory() as config.save_folder:
        Experiment(task=task, algorithm_config=algorithm, model_config=model, seed=seed, config=config).run()
    # BenchMARL also makes environments that it never trains in, and its own mean counts the agents that sat out.
    log = max((game.log for game in task.games), key=lambda log: len(log["speaker"]))
    return netcomm_env.metrics.per_agent(log, window=500)["reward"]


if __name__ == "__main__":
    for label, noise in [("with the channel", 0.0), ("trained muted", 1.0)]:
        rewards = train(message_noise=noise)
        print(f"{label}: reward {rewards.mean():.2f}, lowest agent {rewards.min():.2f}")
