import os

# As the program does, before NumPy loads.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
