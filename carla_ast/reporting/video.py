"""Pictures with captions, written as a GIF or an MP4. A picture is a BGR array, as OpenCV has it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
from PIL import Image

from carla_ast.errors import InputError
from carla_ast.state import Array
from carla_ast.support.atomic import replacing

_FONT, _FONT_SCALE, _LINE_HEIGHT = cv2.FONT_HERSHEY_SIMPLEX, 0.55, 22


def caption(picture: Array, lines: Sequence[str]) -> None:
    """Draw the lines on a dark band across the top."""
    picture[: _LINE_HEIGHT * len(lines) + 10] //= 4
    for number, line in enumerate(lines, 1):
        line = line.replace("²", "^2")  # OpenCV's own fonts have only ASCII
        width = cv2.getTextSize(line, _FONT, _FONT_SCALE, 1)[0][0]
        scale = _FONT_SCALE * min(1.0, (picture.shape[1] - 20) / max(width, 1))
        cv2.putText(picture, line, (10, number * _LINE_HEIGHT), _FONT, scale, (255, 255, 255), 1, cv2.LINE_AA)


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"The video's name must end in {' or '.join(_WRITERS)}, and {path} does not.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_video(path: Path, pictures: Iterable[Array], fps: float) -> None:
    check_video_path(path)
    with replacing(path) as draft:
        _WRITERS[path.suffix.lower()](draft, iter(pictures), fps)


def _write_gif(path: Path, pictures: Iterator[Array], fps: float) -> None:
    images = (Image.fromarray(picture[..., ::-1]).quantize(method=Image.Quantize.FASTOCTREE) for picture in pictures)
    next(images).save(path, save_all=True, append_images=images, duration=1000 / fps, loop=0, optimize=False)


def _write_mp4(path: Path, pictures: Iterator[Array], fps: float) -> None:
    first = next(pictures)
    # VP9 is the one codec in OpenCV's wheels that browsers play.
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"vp09"), fps, (first.shape[1], first.shape[0]))
    if not writer.isOpened():
        raise OSError("OpenCV could not open it")
    try:
        writer.write(first)
        for picture in pictures:
            writer.write(picture)
    finally:
        writer.release()


_WRITERS = {".gif": _write_gif, ".mp4": _write_mp4}
