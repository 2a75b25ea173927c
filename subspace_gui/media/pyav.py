"""PyAV, made safe to use beside Qt. Whatever loads PyAV first should import it from here.

Before Python 3.12, PyAV's wheels give away a few references to None for every frame, and make up
for that by adding 2⁶¹ to its count. PySide6 looks only at the count's low 32 bits, and ends the
process if those reach zero, as they do after minutes of video. So those bits get a reserve too.
"""

import ctypes
import sys

import av

__all__ = ["av"]

if sys.version_info < (3, 12):
    ctypes.c_ssize_t.from_address(id(None)).value += 2**30
