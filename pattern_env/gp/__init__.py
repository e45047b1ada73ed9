"""The pattern language: kernels that combine, Gaussian processes, and inference over a grammar of structures."""

from pattern_env.gp.comparison import component_probabilities, structure_posterior
from pattern_env.gp.fitting import MAX_POINTS, MIN_POINTS, Fit, fit, fit_grammar
from pattern_env.gp.kernels import RBF, Kernel, Linear, Matern, Periodic, Product, SpectralMixture, Sum
from pattern_env.gp.models import COMPONENTS, GRAMMAR
from pattern_env.gp.process import GaussianProcess

__all__ = [
    "COMPONENTS",
    "GRAMMAR",
    "MAX_POINTS",
    "MIN_POINTS",
    "RBF",
    "Fit",
    "GaussianProcess",
    "Kernel",
    "Linear",
    "Matern",
    "Periodic",
    "Product",
    "SpectralMixture",
    "Sum",
    "component_probabilities",
    "fit",
    "fit_grammar",
    "structure_posterior",
]
