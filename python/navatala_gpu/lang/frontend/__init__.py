"""Python syntax to typed IR."""

from .kernels import translate_kernel

__all__ = ["translate_kernel"]
