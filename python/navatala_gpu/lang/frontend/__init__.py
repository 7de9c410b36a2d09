"""Python syntax to typed IR."""

from .kernels import translate_kernel, translate_routine

__all__ = ["translate_kernel", "translate_routine"]
