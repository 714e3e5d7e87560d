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
# The search for distant faces is slower still, so it is made in few pictures, and only for what the others miss.
DISTANT_SEARCH_SIZE, LARGEST_DISTANT_FACE = 400, 40  # pixels
DISTANT_SEARCH_EVERY = 2.0  # seconds
FOLLOWED_FACE = 40  # pixels; a face that was seen before is looked for at about this size
MARGIN = 1.2  # the cascade's box leaves out the chin and brow
BATCH_SIZE = 32

Box = tuple[float, float, float]  # centre x, centre y, side


class FaceFinder:
    """Takes the largest face for the speaker's, and stays with it for as long as it is in view."""

    def __init__(self) -> None:
        file = Path(cv2.__file__ or "").with_name("data") / "haarcascade_frontalface_alt2.xml"
        if not hasattr(cv2, "CascadeClassifier") or not file.is_file():
            raise InputError(
                "This OpenCV has no face detector. All of OpenCV's packages share the folder cv2, and another has "
                "replaced opencv-contrib-python-headless. Run: pip uninstall -y opencv-python opencv-python-headless "
                "&& pip install --force-reinstall --no-deps opencv-contrib-python-headless"
            )
        self.cascade = cv2.CascadeClassifier(str(file))

    def __call__(self, picture: np.ndarray, previous: Box | None) -> Box | None:
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        if previous and (near := self._near(grey, previous)):
            return near
        return next(filter(None, (self._largest(grey, size / min(grey.shape), 20) for size in SEARCH_SIZES)), None)

    def distant(self, picture: np.ndarray, previous: Box | None, may_search: bool) -> Box | None:
        """A face that is too small for the usual search, such as one of 70 pixels in a 1080p frame."""
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        if previous and (near := self._near(grey, previous)):
            return near
        if not may_search or min(grey.shape) <= SEARCH_SIZES[-1]:
            return None
        found = self._largest(grey, min(1, DISTANT_SEARCH_SIZE / min(grey.shape)), 20, LARGEST_DISTANT_FACE)
        return self._near(grey, found) if found else None  # a closer look rules out most patterns that are no face

    def _near(self, grey: np.ndarray, box: Box) -> Box | None:
        x, y, side = box
        left, top = max(0, int(x - side)), max(0, int(y - side))
        around = grey[top : int(y + side), left : int(x + side)]
        near = self._largest(around, FOLLOWED_FACE / side, 28) if min(around.shape) > side / 2 else None
        return (near[0] + left, near[1] + top, near[2]) if near else None

    def _largest(self, grey: np.ndarray, scale: float, smallest: int, largest: int = 0) -> Box | None:
        """The sizes are in pixels after scaling. A `largest` of 0 is no limit."""
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        boxes = self.cascade.detectMultiScale(
            small, scaleFactor=1.1, minNeighbors=3, minSize=(smallest, smallest), maxSize=(largest, largest)
        )
        if len(boxes) == 0:
            return None
        left, top, side, _ = max(boxes, key=lambda box: (box[2], box[0]))
        return (left + side / 2) / scale, (top + side / 2) / scale, side / scale


class FaceEncoder:
    def __init__(self, settings: ExtractorSettings, device: Any) -> None:
        self._own = threading.local()
        self._own.finder = FaceFinder()  # first, since a wrong OpenCV should show before any download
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

    @property
    def find(self) -> FaceFinder:
        """A cascade keeps state during a search, so each thread has its own."""
        if not hasattr(self._own, "finder"):
            self._own.finder = FaceFinder()
        return self._own.finder

    def __call__(self, pictures: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        """A picture with no face gets a row of zeros, which the processor masks."""
        found = self._crops(pictures)
        crops, has_face = [crop for crop in found if crop is not None], [crop is not None for crop in found]
        if not crops:
            return {}
        encoded = np.concatenate([self._encode(some) for some in batched(crops, BATCH_SIZE, strict=False)])
        frames = np.zeros((len(has_face), encoded.shape[1]), np.float32)
        frames[has_face] = encoded
        starts = np.arange(len(frames)) / self.rate
        return {"vision": frames, "vision_times": np.column_stack([starts, starts + 1 / self.rate])}

    def _crops(self, pictures: Iterable[np.ndarray]) -> list[np.ndarray | None]:
        """Distant faces count only in a clip that has no nearer one, where they are not the background."""
        near: list[np.ndarray | None] = []
        distant: list[np.ndarray | None] = []
        near_box, distant_box, searches_every = None, None, max(1, round(DISTANT_SEARCH_EVERY * self.rate))
        for index, picture in enumerate(pictures):
            found = self.find(picture, near_box)
            near_box = found or near_box
            near.append(self._crop(picture, found))
            if near_box is None:
                found = self.find.distant(picture, distant_box, may_search=index % searches_every == 0)
                distant_box = found or distant_box
                distant.append(self._crop(picture, found))
        return distant if near_box is None else near

    def _crop(self, picture: np.ndarray, box: Box | None) -> np.ndarray | None:
        if box is None:
            return None
        side = round(box[2] * MARGIN)
        crop = cv2.getRectSubPix(picture, (side, side), (float(box[0]), float(box[1])))
        return cv2.resize(crop, (self.size, self.size), interpolation=cv2.INTER_AREA)

    def _encode(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        pixels = torch.from_numpy((np.array(crops, np.float32) / 255 - self.mean) / self.deviation).permute(0, 3, 1, 2)
        with self.precision():
            states = self.model(pixel_values=pixels.to(self.model.device), **self.options).last_hidden_state.float()
        # A transformer sums the picture up in its first token, and a convolutional network in its mean.
        return (states[:, 0] if states.ndim == 3 else states.mean(dim=(2, 3))).cpu().numpy()
