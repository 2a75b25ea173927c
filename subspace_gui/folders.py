"""Where the app keeps what belongs to the user but to no library."""

from pathlib import Path

import platformdirs

APP_NAME = "Subspace"


def data_folder() -> Path:
    return platformdirs.user_data_path(APP_NAME, appauthor=False)
