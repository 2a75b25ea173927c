"""Choosing what to evaluate, and how."""

import re
from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QWidget,
)

from subspace_gui import api
from subspace_gui.api import Evaluation, Plan
from subspace_gui.core.choices import SCENES
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.wording import printable
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.controls import choice, label, number
from subspace_gui.ui.widgets.layout import GAP, STRETCH, column, row

_VARIANTS = {"ours": "With our changes", "printed": "As printed", "both": "Both"}
_RANKINGS = {"hamming": "Hamming alone", "refined": "Refined", "both": "Both"}


class PlanForm(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._file: Path | None = None
        self.source, self._features = QComboBox(), QComboBox()
        self.source.setAccessibleName("Data")
        self.source.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self._features.addItem("Automatic", None)
        for name in api.ARRAY_FEATURES:
            size = api.describer_named(SCENES, name).missing_megabytes if name != "pixels" else 0
            self._features.addItem(name + f" (downloads {size} MB)" * bool(size), name)
        self.methods: dict[str, QCheckBox] = {}
        boxes = QGridLayout()
        for position, (method, title) in enumerate(api.ALL_TITLES.items()):
            side, line = divmod(position, len(api.METHOD_TITLES))
            boxes.addWidget(self.methods.setdefault(method, QCheckBox(title)), line, side)
        self.bits, self.dimensions = QLineEdit(), QLineEdit()
        self.variant = choice(_VARIANTS, Plan.variant)
        self.ranking = choice(_RANKINGS, Plan.ranking)
        self.ranking.setToolTip("Refined re-ranks a shortlist by similarity, as a search does")
        self.hyperparameters = QLineEdit(placeholderText="anchors=500, …")
        names = dict.fromkeys(name for method in api.METHODS.values() for name in method.options)
        self.hyperparameters.setToolTip(f"Any of {', '.join(names)}")
        self.seeds = number(1, 100)
        self.seed = number(*api.LIMITS["seed"])
        for box, name in ((self.seeds, "Number of seeds"), (self.seed, "First seed")):
            box.setAccessibleName(name)
            box.setMinimumWidth(50)
        self.depth_k = number(1, 10**6)
        self._form = QFormLayout()
        self._form.setSpacing(GAP)
        for text, field in (
            ("Code lengths", self.bits),
            ("Query dimensions", self.dimensions),
            ("HSS and FSSH", self.variant),
            ("Ranking", self.ranking),
            ("Hyperparameters", self.hyperparameters),
            ("Seeds", row(self.seeds, label("from"), self.seed)),
            ("K and N", self.depth_k),
            ("Picture features", self._features),
        ):
            self._form.addRow(text, field)
        data = column(label("DATA", "heading"), self.source)
        methods = column(label("METHODS", "heading"), boxes)
        self.setLayout(column(data, methods, self._form, STRETCH, gap=16))
        self._show(Plan(api.USUAL_METHODS, seeds=3))
        self._offer_sources(None)
        self.source.activated.connect(self.choose_source)
        session.changed.connect(lambda: self._offer_sources(self.source.currentData()))

    @property
    def index(self) -> str | None:
        return source if (source := self.source.currentData()) in api.INDEXES else None

    @property
    def array_file(self) -> Path | None:
        return self._file if self.source.currentData() == "file" else None

    @property
    def features(self) -> str | None:
        return self._features.currentData()

    @property
    def plan(self) -> Plan:
        """Raises `SubspaceError` if a field makes no sense."""
        if not (methods := tuple(name for name, box in self.methods.items() if box.isChecked())):
            raise SubspaceError("Choose at least one method.")
        return Plan(
            methods,
            _numbers(self.bits, "Code lengths"),
            _numbers(self.dimensions, "Query dimensions"),
            self.seed.value(),
            self.seeds.value(),
            self.variant.currentData(),
            self.depth_k.value(),
            self.ranking.currentData(),
            api.parse_hyperparameters(self.hyperparameters.text()),
        )

    def show_plan(self, outcome: Evaluation) -> None:
        self._show(outcome.plan)
        if outcome.array_file:
            self._features.setCurrentIndex(max(0, self._features.findData(outcome.describer)))
            self.use_file(Path(outcome.array_file))
        else:
            self._offer_sources(outcome.index)

    def use_file(self, path: Path) -> None:
        self._file = path
        self._offer_sources("file")

    def _show(self, plan: Plan) -> None:
        for method, box in self.methods.items():
            box.setChecked(method in plan.methods)
        self.bits.setText(", ".join(map(str, plan.bits)))
        self.dimensions.setText(", ".join(map(str, plan.query_dims)))
        self.variant.setCurrentIndex(self.variant.findData(plan.variant))
        self.ranking.setCurrentIndex(self.ranking.findData(plan.ranking))
        self.hyperparameters.setText(api.format_hyperparameters(plan.hyperparameters))
        self.seeds.setValue(plan.seeds)
        self.seed.setValue(plan.seed)
        self.depth_k.setValue(plan.depth)

    def _offer_sources(self, chosen: str | None) -> None:
        self.source.clear()
        for index, count in self._session.status.items.items():
            if count:
                self.source.addItem(f"This library's {index} ({count:,})", index)
        if self._file:
            self.source.addItem(printable(self._file.name), "file")
        self.source.addItem("An .npz or .mat file…", None)
        self.source.setCurrentIndex(max(0, self.source.findData(chosen)) if chosen else 0)
        self._form.setRowVisible(self._features, self.array_file is not None)

    def choose_source(self) -> None:
        if (chosen := self.source.currentData()) is None:
            name, _ = QFileDialog.getOpenFileName(
                self, "Evaluate on", filter="Arrays (*.npz *.mat)"
            )
            self._file, chosen = Path(name) if name else self._file, "file"
        self._offer_sources(chosen)


def _numbers(field: QLineEdit, name: str) -> tuple[int, ...]:
    parts = re.findall(r"[^\s,;]+", field.text())
    if not parts or not all(part.isdecimal() for part in parts):
        raise SubspaceError(f"{name} must be whole numbers with commas between, such as 4, 16.")
    return tuple(map(int, parts))
