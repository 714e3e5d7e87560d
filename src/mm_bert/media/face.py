"""Face: the speaker's face, found with OpenCV's cascade, through a pretrained image encoder."""

import inspect
import threading
from collections.abc import Iterable, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from transformers import AutoModel
from transformers.image_processing_base import ImageProcessingMixin

from ..errors import InputError
from .pretrained import load_pretrained, use_fast_precision
from .settings import ExtractorSettings

SEARCH_SIZES = (120, 240)  # the picture's shorter side; the slower second finds smaller faces
FOLLOWED_FACE = 40  # pixels; a face that was seen before is looked for at about this size
MARGIN = 1.2  # the cascade's box leaves out the chin and brow
BATCH_SIZE = 32

Box = tuple[float, float, float]  # centre x, centre y, side


class FaceFinder:
    """Takes the largest face for the speaker's, and stays with it for as long as it is in view."""

    def __init__(self) -> None:
        cascades = Path(cv2.__file__).with_name("data")
        self.cascade = cv2.CascadeClassifier(str(cascades / "haarcascade_frontalface_alt2.xml"))

    def __call__(self, picture: np.ndarray, previous: Box | None) -> Box | None:
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        if previous:
            x, y, side = previous
            left, top = max(0, int(x - side)), max(0, int(y - side))
            if near := self._largest(grey[top : int(y + side), left : int(x + side)], FOLLOWED_FACE / side, 28):
                return near[0] + left, near[1] + top, near[2]
        return next(filter(None, (self._largest(grey, size / min(grey.shape), 20) for size in SEARCH_SIZES)), None)

    def _largest(self, grey: np.ndarray, scale: float, smallest: int) -> Box | None:
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        boxes = self.cascade.detectMultiScale(small, scaleFactor=1.1, minNeighbors=3, minSize=(smallest, smallest))
        if len(boxes) == 0:
            return None
        left, top, side, _ = max(boxes, key=lambda box: (box[2], box[0]))
        return (left + side / 2) / scale, (top + side / 2) / scale, side / scale


class FaceEncoder:
    def __init__(self, settings: ExtractorSettings, device: Any) -> None:
        name, revision = settings.face_encoder, settings.face_encoder_revision
        self.model = load_pretrained(AutoModel, name, revision, device)
        self.model = getattr(self.model, "vision_model", self.model)  # CLIP and its kin hold a text model too
        if self.model.main_input_name != "pixel_values":
            raise InputError(f"{name} is not an image encoder like DINOv2, ViT or ResNet.")
        can_resize = "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters
        self.options = {"interpolate_pos_encoding": True} if can_resize else {}
        preparation, _ = ImageProcessingMixin.get_image_processor_dict(name, revision=revision)
        self.mean, self.deviation = (np.array(preparation[key], np.float32) for key in ("image_mean", "image_std"))
        self.rate, self.size = settings.face_rate, settings.face_size
        self.precision = use_fast_precision(self.model, settings)
        self._own = threading.local()

    @property
    def find(self) -> FaceFinder:
        """A cascade keeps state during a search, so each thread has its own."""
        if not hasattr(self._own, "finder"):
            self._own.finder = FaceFinder()
        return self._own.finder

    def __call__(self, pictures: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        """A picture with no face gets a row of zeros, which the processor masks."""
        crops, has_face, box = [], [], None
        for picture in pictures:
            found = self.find(picture, box)
            has_face.append(found is not None)
            if found:
                box = found
                side = round(box[2] * MARGIN)
                crop = cv2.getRectSubPix(picture, (side, side), (float(box[0]), float(box[1])))
                crops.append(cv2.resize(crop, (self.size, self.size), interpolation=cv2.INTER_AREA))
        if not crops:
            return {}
        encoded = np.concatenate([self._encode(some) for some in batched(crops, BATCH_SIZE, strict=False)])
        frames = np.zeros((len(has_face), encoded.shape[1]), np.float32)
        frames[has_face] = encoded
        starts = np.arange(len(frames)) / self.rate
        return {"vision": frames, "vision_times": np.column_stack([starts, starts + 1 / self.rate])}

    def _encode(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        pixels = torch.from_numpy((np.array(crops, np.float32) / 255 - self.mean) / self.deviation).permute(0, 3, 1, 2)
        with self.precision():
            states = self.model(pixel_values=pixels.to(self.model.device), **self.options).last_hidden_state.float()
        # A transformer sums the picture up in its first token, and a convolutional network in its mean.
        return (states[:, 0] if states.ndim == 3 else states.mean(dim=(2, 3))).cpu().numpy()
