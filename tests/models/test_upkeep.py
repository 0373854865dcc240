"""The other commands know models too."""

import shutil

import pandas as pd
import pytest

from alstab import AlstabError, Warehouse
from models.machines import machines
from support import alstab
from warehouses import change


def test_status_lists_a_model_and_a_bare_run_leaves_its_batches_alone(warehouse):
    status = warehouse.status()
    assert status[status.item == "model"].model.tolist() == ["line"]
    assert not status.attrs["notes"]
    assert "There is no dataset" in alstab("run").err


def test_a_model_goes_whole_and_its_batch_never_alone(warehouse):
    with pytest.raises(AlstabError, match="--model"):
        warehouse.remove(datasets="line:batch-1")
    with pytest.raises(AlstabError, match="--model"):
        warehouse.add(machines(seed=1), name="line:batch-1", replace=True)
    with pytest.raises(AlstabError, match="all its versions"):
        warehouse.remove(models="line@1")
    listed = alstab("remove", "--model", "line", "--dry-run", "--format", "json").rows()
    assert [row["model"] or row["dataset"] for row in listed] == ["line", "line:batch-1"]
    assert alstab("remove", "--model", "line", "--yes").status == 0
    assert warehouse.status().empty


def test_a_merge_brings_later_versions_and_refuses_rival_ones(warehouse):
    ahead, rival = (Warehouse(shutil.copy(warehouse.path, name)) for name in ("a.db", "b.db"))
    ahead.evaluate("line", machines(seed=1))
    ahead.update("line", machines(seed=1))
    rival.update("line", machines(seed=2), window="all")
    assert [warehouse.merge(ahead.path).new_versions[0] for _ in range(2)] == [1, 0]
    for view in ("models", "model_rules", "model_evaluations"):
        pd.testing.assert_frame_equal(
            *(w.sql(f"from {view} order by all") for w in (warehouse, ahead))
        )
    with pytest.raises(AlstabError, match="'line' has another version 2"):
        warehouse.merge(rival.path)
    assert warehouse.check().passed.all()


@pytest.mark.parametrize(
    ("damage", "found"),
    [
        ("delete from stored_model_rules where rule = 2", "other rules"),
        ("update stored_regions set thresholds = [7] where thresholds = [89.8]", "another rule 2"),
        ("delete from stored_model_trials where rule = 3", "other rows"),
        ("update stored_models set document = document[:99]", "cannot be read"),
        ("update stored_models set version = 2", "version"),
        ("update stored_datasets set name = 'x'", "lacks its batch"),
    ],
)
def test_check_finds_damage(warehouse, damage, found):
    change(warehouse.path, damage)
    assert found in " ".join(warehouse.check().query("check == 'models' and not passed").detail)


def test_export_the_figure_and_the_report_show_a_model_with_its_text_as_text(warehouse):
    odd = {"heat": "<b>[red]heat"}
    warehouse.fit(machines().rename(columns=odd), "state", name="odd")
    later = machines(seed=1, cured=True).rename(columns=odd)
    warehouse.evaluate("odd", later)
    warehouse.update("odd", later, window=1)
    assert warehouse.export("out", views="models").row_count.tolist() == [3]
    assert "<b>[red]heat > 89.8" in alstab("show", "odd@1").out
    texts = [text.get_text() for text in warehouse.plot_tree(model="line").axes[0].texts]
    assert "rule 1" in texts
    assert any(text.startswith("risk") for text in texts)
    page = warehouse.report(models="odd").read_text("utf-8")
    assert page.index("Main rules") < page.index("What changed") < page.index("Rule 2 is weaker")
    assert "<b>[red]" not in page
    assert "Model: line" not in page
