"""The CPU time of importing many short clips, beside just decoding them."""

import shutil
import sys

from benchmarks.face_speed import cpu_seconds
from benchmarks.footage import duration_of, ffmpeg, reporting_videos

DECODE = """
import sys, cv2
cv2.setNumThreads(1)
for path in sys.argv[1:]:
    capture = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while capture.read()[0]:
        pass
"""


def short_clips(data, work):
    videos = [path for path in reporting_videos(data) if duration_of(path) >= 4][:12]
    for height, copies in ((240, 50), (720, 12), (1080, 6)):
        (folder := work / f"{height}p").mkdir()
        for number, video in enumerate(videos):
            size = f"scale={height * 16 // 18 * 2}:{height},fps=30"
            ffmpeg(
                "-i",
                video,
                "-t",
                4,
                "-an",
                "-vf",
                size,
                "-pix_fmt",
                "yuv420p",
                "-preset",
                "veryfast",
                first := folder / f"{number}.mp4",
            )
            for copy in range(1, copies):
                shutil.copy(first, folder / f"{number}-{copy}.mp4")
        clips = sorted(folder.iterdir())
        decoding, _ = cpu_seconds(sys.executable, "-c", DECODE, *clips)
        command = sys.executable, "-m", "subspace_gui", "index", work / f"library-{height}", folder
        importing, _ = cpu_seconds(*command, "--no-train")
        print(
            f"{len(clips)} 4-s clips at {height}p: {importing:.1f} CPU s, "
            f"decoding {decoding:.1f}, ratio {importing / decoding:.2f}",
            flush=True,
        )
