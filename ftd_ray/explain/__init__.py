"""Why a model predicts what it does, and which inputs matter."""

from ftd_ray.explain.shapley import BASE, Explanation, explain
from ftd_ray.explain.words import text_models, token_weights, tokens, word_effects

__all__ = [
    "BASE",
    "Explanation",
    "explain",
    "text_models",
    "token_weights",
    "tokens",
    "word_effects",
]
