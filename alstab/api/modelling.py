"""Models: named trees that are kept, applied, checked and updated."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from alstab import checks
from alstab.api import options as opt
from alstab.api.base import WarehouseBase, parted
from alstab.data.options import Reading
from alstab.errors import AlstabError, listing
from alstab.flags import Flag
from alstab.report import model_words
from alstab.text import counted
from alstab.warehouse.models import bare_name, find_model, store_evaluation, versions
from alstab.warehouse.queries import models as ask
from alstab.warehouse.queries.arguments import DEFAULT_ALPHA, check_alpha
from alstab.warehouse.rows import Record, Rows
from alstab.worker.busy import busy

if TYPE_CHECKING:
    import pandas as pd

    from alstab.data.dataset import Dataset
    from alstab.data.matching import Matched
    from alstab.models.estimator import Model

ModelName = Annotated[
    str, Flag("", "NAME", "A model: NAME is its last version, NAME@2 its second.")
]
LabelFiles = Annotated[
    Any, Flag("--labels", "FILE", "A batch from `suggest`, with labels typed in.", opt.SEVERAL)
]


class Modelling(WarehouseBase):
    """An answer's `attrs["summary"]` says what was read, and `attrs["findings"]` what it means."""

    def fit(
        self,
        source: opt.TableFile,
        target: opt.Target = None,
        *,
        name: opt.Name = None,
        learner: opt.OneLearner = "stable",
        positive: opt.Positive = (),
        drop: opt.Drop = (),
        nominal: opt.Nominal = (),
        labels: LabelFiles = None,
        rounds: Annotated[
            str | None,
            Flag(
                "--rounds", "NAME", "Add the labels that `suggest --labels` keeps under this name."
            ),
        ] = None,
        replace: Annotated[
            bool, Flag("--replace", "", "Replace a model of this name, and all its versions.")
        ] = False,
        seed: opt.Seed = None,
        progress: bool = False,
        **options: Any,
    ) -> "pd.DataFrame":
        """Grow version 1 of a model on all labelled rows. Those with an empty target are its pool.

        Returns its rows of the view `model_rules`; `attrs["metrics"]` is its row of `models`.
        `options` are those of reading a file, and the learner's, such as `balance=True`.
        """
        from alstab.data.loading import load
        from alstab.learners.finding import find_learner
        from alstab.learners.settings import Settings
        from alstab.worker import modelling, suggesting, typed_labels

        reading, given = parted(options)
        for setting in given:
            checks.choice("setting", setting, list(Settings.__dataclass_fields__))
        checks.whole("seed", seed or 0, 0, 2**63 - 1)
        chosen, settings = find_learner(learner), Settings(**given)
        how: Any = {"name": name, "target": target, "positive": positive, "drop": drop}
        how |= {"nominal": nominal, "keep_unlabelled": True}
        with busy("Reading the table"):
            loaded = load(source, **how, **reading)
        remembered = [] if rounds is None else suggesting.remembered(self._store, rounds, True)
        loaded, _ = typed_labels.filled_in(loaded, remembered, labels, how, reading)
        tell = teller(progress)
        is_new = modelling.fit(
            self._store, loaded, chosen, settings, int(seed or 0), replacing=replace, tell=tell
        )
        with self._store.read() as connection:
            count = len(versions(connection, loaded.dataset.name))
            model = find_model(connection, f"{loaded.dataset.name}@1")
            rows, figures = ask.rules(connection, model), ask.figures(connection, model)
        rows.notes = list(loaded.notes)
        if not is_new:
            later = f" It has {count} versions, and this is the first." * (count > 1)
            rows.notes.append(f"The model was there already, and is unchanged.{later}")
        findings = model_words.on_fit(figures, rows.records)
        return self._answer(rows, loaded.summary, metrics=figures, findings=list(findings))

    def predict(
        self,
        name: ModelName,
        source: opt.TableFile,
        *,
        output: Annotated[
            opt.Place | None, Flag("--output -o", "FILE", "Write csv, tsv, xlsx or parquet.", Path)
        ] = None,
        **reading: Unpack[Reading],
    ) -> "pd.DataFrame":
        """Each row's own cells, then its `predicted` class, that class's `probability`, and its
        `rule`. A row that meets an unknown value has no one rule.
        """
        import numpy as np
        import pandas as pd

        from alstab.api.outputs import check_output, write_output
        from alstab.api.own_rows import add_columns, own_rows
        from alstab.data.matching import match
        from alstab.models.estimator import typed_classes
        from alstab.models.kept import NO_RULE
        from alstab.report.row_files import as_typed, file_content
        from alstab.worker.modelling import kept_of

        kept = kept_of(self._find(name))
        path = None if output is None else check_output(self._store, output)
        with busy("Scoring the table"):
            matched = match(
                source, kept.tree.attributes, kept.habits, needed=kept.tested_columns, **reading
            )
            table, scored = matched.table, kept.score(matched.cells)
            frame = own_rows(source, table)
            chances = np.take_along_axis(scored.probabilities, scored.predicted[:, None], axis=1)
            ours = {
                "predicted": typed_classes(kept.tree.classes)[scored.predicted],
                "probability": chances[:, 0],
                "rule": pd.arrays.IntegerArray(scored.rules, scored.rules == NO_RULE),
            }
            add_columns(frame, ours, at=frame.shape[1])
            notes = [*matched.notes, *model_words.on_unruled(int((scored.rules == NO_RULE).sum()))]
            if path and path.suffix.lower() in (".csv", ".tsv"):
                separator = "\t" if path.suffix.lower() == ".tsv" else table.separator or ","
                content, formulas = as_typed(frame, separator, table.decimal)
                write_output(self._store, path, content)
                notes += [
                    f"{counted(formulas, 'cell')} that a spreadsheet would run as a formula got "
                    "a leading '. In xlsx and parquet no cell is changed."
                ] * bool(formulas)
            elif path:
                write_output(self._store, path, file_content(frame, path))
        frame.attrs = Rows([], [], notes).to_frame().attrs | {"summary": matched.summary}
        frame.attrs["model"] = kept.title
        return frame

    def evaluate(
        self,
        name: ModelName,
        source: opt.TableFile,
        *,
        alpha: Annotated[
            float, Flag("--alpha", "LEVEL", "The chance allowed of calling any sound rule weaker.")
        ] = DEFAULT_ALPHA,
        **reading: Unpack[Reading],
    ) -> "pd.DataFrame":
        """Try a model on labelled rows. Returns each rule's figures then and now, with a verdict.

        `attrs["metrics"]` has the model's figures now, and `attrs["then"]` those from fitting.
        """
        import numpy as np

        from alstab.models.batches import already_learnt, rows_digest
        from alstab.models.growing import count_table
        from alstab.worker import modelling

        alpha, model = check_alpha(alpha), self._find(name)
        kept = modelling.kept_of(model)
        matched, batch, earlier = self._read_batch(model, source, kept.tested_columns, reading)
        classes, codes = modelling.widened_classes(kept, batch.classes)
        is_labelled = batch.labels >= 0
        scored = kept.score(batch.cells[is_labelled])
        actual = np.take(codes, batch.labels[is_labelled])
        counts = count_table(classes, scored.rules, scored.predicted, actual)
        digest = rows_digest(batch)
        with self._store.write() as connection:
            store_evaluation(connection, model, digest, batch.source, counts)
            rows = ask.evaluated_rules(connection, model, digest, alpha)
            [now] = (row for row in ask.evaluations(connection, model) if row["digest"] == digest)
            then = ask.figures(connection, model)
        rows.notes = [*matched.notes, *model_words.on_unruled(int((scored.rules == 0).sum()))]
        if unlabelled := int((~is_labelled).sum()):
            rows.notes.append(f"Left out {counted(unlabelled, 'row')} without a label.")
        learnt = [old for old in earlier if old.name in model["batches"]]
        if seen := int(already_learnt(batch, learnt).sum()):
            rows.notes.append(
                f"{kept.title} has learnt from {seen:,} of these rows, so they flatter it. "
                "Evaluate on rows that are new to it."
            )
        findings = list(model_words.on_evaluation(then, now, rows.records))
        return self._answer(rows, matched.summary, metrics=now, then=then, findings=findings)

    def update(
        self,
        name: ModelName,
        source: opt.TableFile,
        *,
        window: Annotated[
            int | None,
            Flag("--window", "N", "Learn from only the last N batches, this one included."),
        ] = None,
        progress: bool = False,
        **reading: Unpack[Reading],
    ) -> "pd.DataFrame":
        """Make a model's next version, which changes only the rules that the rows speak against.

        Returns a row for each rule, whose `change` is kept, added or dropped.
        """
        from alstab.models.batches import already_learnt
        from alstab.worker import modelling

        if window is not None:
            checks.whole("--window", window, 1)
        last = self._find(bare_name(name))
        if self._find(name)["version"] != last["version"]:
            raise AlstabError(f"Only the last version can be updated. Name it as {last['model']}.")
        needed = modelling.kept_of(last).tested_columns
        matched, batch, earlier = self._read_batch(last, source, needed, reading)
        is_old, notes = already_learnt(batch, earlier), list(matched.notes)
        is_news = bool((batch.labels[~is_old] >= 0).any())
        if is_news:
            if is_old.any():
                notes.append(f"Left out {counted(int(is_old.sum()), 'row')} from earlier batches.")
            batch = replace(batch, cells=batch.cells[~is_old], labels=batch.labels[~is_old])
            batches = [*earlier, batch][-(window or len(earlier) + 1) :]
            modelling.update(self._store, last, batches, teller(progress))
        else:
            notes.append(f"{last['model']} has learnt from these rows already, so nothing changed.")
        with self._store.read() as connection:
            model = find_model(connection, f"{last['model']}@{last['version'] + is_news}")
            rows = ask.changes(connection, model, is_repeat=not is_news)
            figures = ask.figures(connection, model)
        rows.notes = notes
        findings = list(model_words.on_update(figures, rows.records)) if is_news else []
        return self._answer(rows, matched.summary, metrics=figures, findings=findings)

    def model(self, name: str) -> "Model":
        """A version of a model, as a fitted scikit-learn classifier."""
        from alstab.models.estimator import Model
        from alstab.worker.modelling import kept_of

        return Model.of(kept_of(self._find(name)))

    def _find(self, name: str) -> Record:
        with self._store.read() as connection:
            return find_model(connection, name)

    def _read_batch(
        self, model: Record, source: Any, needed: set[str], reading: Reading
    ) -> "tuple[Matched, Dataset, list[Dataset]]":
        """A labelled table as it was read and as a batch, and the model's batches so far."""
        from alstab.data.matching import match
        from alstab.worker.modelling import all_batches, as_batch, kept_of

        kept = kept_of(model)
        with busy("Reading the table"):
            matched = match(
                source,
                kept.tree.attributes,
                kept.habits,
                needed=needed,
                target=kept.target,
                **reading,
            )
        if not (matched.labels >= 0).any():
            raise AlstabError(
                f"{kept.target.name!r} is empty in every row of {matched.table.source}, and this "
                "needs labels. To score rows without them, use `alstab predict`."
            )
        if not (matched.labels[matched.labels >= 0] < len(kept.class_codes)).any():
            raise AlstabError(
                f"{matched.table.source} has none of the model's classes of {kept.target.name!r}: "
                f"{listing(kept.target.values or ())}. Spell the labels as they were in fitting."
            )
        with self._store.read() as connection:
            return matched, as_batch(kept, matched), all_batches(connection, model)

    def _answer(self, rows: Rows, summary: list[str], **attrs: Any) -> "pd.DataFrame":
        rows.attrs = {"summary": summary, **attrs}
        return self._deliver(rows)


def teller(progress: bool) -> Callable[[str], None] | None:
    from alstab.worker.progress import Display

    return Display(dry_run=False).tell if progress else None
