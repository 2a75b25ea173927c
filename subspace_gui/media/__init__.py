"""Files in, frames out. Pictures are uint8 arrays (height, width, 3) in BGR order."""
