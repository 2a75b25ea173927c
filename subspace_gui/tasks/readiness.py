"""Getting the describers' models, and what to do when the default face models cannot be had."""

from pathlib import Path

from subspace_gui.choices import FACES
from subspace_gui.errors import DownloadFailed
from subspace_gui.features.cascade import is_face_crop, looks_cropped
from subspace_gui.features.describer import Describer
from subspace_gui.features.describers import describer_named
from subspace_gui.features.face_model import CARD_FILE
from subspace_gui.features.models import FOLDER_VARIABLE
from subspace_gui.features.reading import Recipe
from subspace_gui.library import files, roots, spaces
from subspace_gui.library.database import Database
from subspace_gui.library.roots import Root
from subspace_gui.media.files import MediaType, media_type
from subspace_gui.progress import Progress, Task
from subspace_gui.tasks.survey import try_some

WAITING = "Its faces are waiting for the face models"
_WAYS_ON = (
    f"Try again when online, name a folder that holds them in {FOLDER_VARIABLE}, or go on with "
    "basic matching (--face-features builtin), which is poor outside cropped face sets."
)


def make_ready(describer: Describer, may_download: bool) -> Task[None]:
    for model in describer.models if may_download else ():
        yield from model.download()
        yield Progress(f"Preparing {model.title}")
    describer.prepare()


def plan_recipes(
    db: Database, targets: list[Root], may_download: bool
) -> Task[dict[Root, list[Recipe]]]:
    """How each root is to be read now. One whose faces must wait gets a problem that says so."""
    plans = {root: [_recipe(db, root, index) for index in root.options.indexes] for root in targets}
    with_faces = [root for root in targets if FACES in root.options.indexes]
    default = describer_named(FACES, None)
    if spaces.chosen_describer(db, FACES) or not with_faces or is_here(default):
        return plans
    unread = {root for root in with_faces if files.has_unread(db, root, FACES)}
    cause = "which are not on this computer"
    if unread and may_download:
        try:
            yield from make_ready(default, may_download)
            return plans
        except DownloadFailed as error:
            cause = f"which could not be downloaded from Hugging Face ({error.cause})"
    for root in with_faces:
        faces = plans[root].pop()
        if root in unread and faces.expects_crops and _holds_crops(db, root):
            plans[root].append(_recipe(db, root, FACES, "builtin"))
        elif root in unread:
            with db.transaction():
                roots.add_problem(db, root, root.path, f"{WAITING}, {cause}. {_WAYS_ON}")
    return plans


def is_here(describer: Describer) -> bool:
    return all(model.find() for model in describer.models)


def missing_megabytes(describer: Describer) -> int:
    size = sum(model.size for model in describer.models if not model.find())
    return max(1, round(size / 1e6)) if size else 0


def take_models_from(folder: Path) -> str:
    """Use a folder that the user picked. Returns the face describer that it provides."""
    is_own_network = (folder / CARD_FILE).is_file()
    name = str(folder.resolve()) if is_own_network else "sface"
    for model in describer_named(FACES, name).models:
        if not is_own_network:
            model.copy_from(folder)
        # The detector is often kept with a face network, or beside it.
        elif home := next(filter(model.find_in, (folder, folder.parent)), None):
            model.copy_from(home)
    return name


def _recipe(db: Database, root: Root, index: str, name: str | None = None) -> Recipe:
    options = root.options
    name = name or spaces.chosen_describer(db, index)
    return Recipe(index, name, options.as_sets, bool(options.labels), options.sampling)


def _holds_crops(db: Database, root: Root) -> bool:
    paths = [root.path / relative for relative in files.known_files(db, root)]
    pictures = [path for path in paths if media_type(path) == MediaType.PICTURE]
    tried = (
        [photo.picture for photo in try_some(pictures)] if 2 * len(pictures) > len(paths) else []
    )
    return 2 * sum(looks_cropped(each) or is_face_crop(each) for each in tried) > len(tried)
