"""PyTorch layers that train your own network through the structures. See docs/decoders.md."""

from nlpstruct.errors import import_extra

import_extra("torch", "nn", "nlpstruct.nn")

from nlpstruct.nn.crf import CRF
from nlpstruct.nn.losses import RoleLoss, SegmentLoss, TreeLoss

__all__ = ["CRF", "RoleLoss", "SegmentLoss", "TreeLoss"]
