"""Layers of neural networks. Images are tensors of [batch, channels, space...]."""

from ._core.nn import *
