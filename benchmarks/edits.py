"""What happens to pictures on their way to becoming a query."""

import cv2
import numpy as np


def small_jpeg(picture, rng):
    size = 200, round(200 * picture.shape[0] / picture.shape[1])
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    return cv2.imdecode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], 1)


def _window(picture, shares, rng):
    size = np.round(np.array(picture.shape[:2]) * shares).astype(int)
    top, left = (
        rng.integers(whole - part + 1) for whole, part in zip(picture.shape, size, strict=False)
    )
    return picture[top : top + size[0], left : left + size[1]]


def third_of_the_area_cropped(picture, rng):
    """Anywhere in the picture, and in any shape from full width to full height."""
    height = rng.uniform(2 / 3, 1)
    return _window(picture, (height, 2 / 3 / height), rng)


def third_of_each_side_cropped(picture, rng):
    return _window(picture, 2 / 3, rng)


def caption_bar(picture, rng):
    picture, (height, width) = picture.copy(), picture.shape[:2]
    tone, top = rng.choice([0, 255]), round(height * rng.uniform(0.78, 0.86))
    picture[top:] = tone
    place, ink = (width // 20, (top + height) // 2 + height // 40), [255 - int(tone)] * 3
    cv2.putText(picture, "You will not believe what came next", place, 0, width / 700, ink, 2)
    return picture


def gamma(picture, rng):
    return np.uint8(255 * (picture / 255) ** rng.choice([0.6, 1.6]))


def mirror(picture, rng):
    return picture[:, ::-1]


def added_bars(picture, rng):
    axis = rng.integers(2)
    widths = [(0, 0)] * 3
    widths[axis] = (round(picture.shape[axis] * rng.uniform(0.1, 0.4)),) * 2
    return np.pad(picture, widths)


EDITS = (
    small_jpeg, third_of_the_area_cropped, third_of_each_side_cropped,
    caption_bar, gamma, mirror, added_bars,
)  # fmt: skip


def filmed_off_a_screen(frames, room, area, rng):
    """The frames on a screen that fills `area` of a hand-held 640×360 view of `room`."""
    size = np.array([640, 360])
    room = cv2.GaussianBlur(cv2.resize(room, size), (0, 0), 2) * rng.uniform(0.4, 0.9)
    square = np.float32([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
    extent = size * area**0.5
    centre = size / 2 + rng.uniform(-0.4, 0.4, 2) * (size - extent)
    corners = centre + extent * (square + rng.uniform(-0.07, 0.07, (4, 2)))
    y, x = np.mgrid[:360, :640]
    spot = centre + extent * rng.uniform(-0.35, 0.35, 2)
    glare = 110 * np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) / (0.22 * extent[0]) ** 2)
    cast = rng.uniform(0.8, 1.05, 3)
    for frame in frames:
        corners = corners + rng.normal(0, 0.5, 2)
        panel = np.pad(
            cv2.resize(frame, (480, 270)) * cast + 14, ((6, 6), (6, 6), (0, 0)), constant_values=12
        )
        warp = cv2.getPerspectiveTransform(
            (square + 0.5) * np.float32([492, 282]), np.float32(corners)
        )
        view = cv2.warpPerspective(
            panel, warp, size, room.copy(), borderMode=cv2.BORDER_TRANSPARENT
        )
        view = cv2.GaussianBlur(view + glare[..., None], (0, 0), 1.3) + rng.normal(
            0, 3, (360, 640, 1)
        )
        yield np.uint8(np.clip(view, 0, 255))
