"""Preferences across people (Bîrluțiu et al.): utility wᵀφ(x), logit choices, and w ~ N(μ, Σ)."""
