"""OpenML, played by a server on loopback."""

import hashlib
import json
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from alstab import AlstabError
from alstab.data.suites import load_suite
from support import UCI, alstab, load, needs_shared

PLANTS = (
    "@relation plants\n@attribute serial numeric\n@attribute kind {tall,short}\n"
    "@attribute leaf {round,NA,long}\n@data\n" + "1,tall,long\n2,short,NA\n" * 3
)


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.requests = {}, 0
        self.outages, self.is_slow = Counter(), False

    def publish(self, data_id, content, target, **details):
        file = f"/download/{data_id}"
        description = {
            "name": "plants",
            "status": "active",
            "default_target_attribute": target,
            "url": f"http://127.0.0.1:{self.server_port}{file}",
            "md5_checksum": hashlib.md5(content.encode()).hexdigest(),
            **details,
        }
        self.pages[f"/api/{data_id}"] = json.dumps({"data_set_description": description})
        self.pages[file] = content


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        if self.server.is_slow:
            threading.Event().wait(0.2)
            return
        if self.server.outages[self.path] > 0:
            self.server.outages[self.path] -= 1
            self.send_error(503)
            return
        self.send_response(200 if self.path in self.server.pages else 412)
        self.end_headers()
        self.wfile.write(self.server.pages.get(self.path, "").encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def openml(point_openml_at):
    with StandIn() as server:
        point_openml_at(server.server_port)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_dataset_by_id_keeps_its_declared_order_and_is_cached(openml):
    openml.publish(7, PLANTS, "kind", row_id_attribute="serial", status="deactivated")
    loaded = load("openml:7")
    assert (loaded.dataset.name, loaded.dataset.classes) == ("plants", ("tall", "short"))
    assert loaded.dataset.attributes == (("leaf", ("round", "NA", "long")),)
    assert "inactive" in loaded.notes[0]
    asked = openml.requests
    assert load("openml:7").dataset.digest == loaded.dataset.digest
    assert openml.requests == asked > 0


def test_ignored_columns_several_targets_and_a_warning(openml):
    openml.publish(7, PLANTS, "serial,kind", ignore_attribute=["serial", "gone"], warning="Old.")
    loaded = load("openml:7")
    assert (loaded.dataset.target, list(dict(loaded.dataset.attributes))) == ("leaf", ["kind"])
    assert loaded.notes[0].endswith("Old.")


def test_a_faulty_answer_is_refused_and_not_cached(openml):
    with pytest.raises(AlstabError, match="did not deliver openml:7: it serves no dataset"):
        load("openml:7")
    assert openml.requests == 1
    for page in ("<html>Log in first</html>", "[]", "{}"):
        openml.pages["/api/7"] = page
        with pytest.raises(AlstabError, match="no description"):
            load("openml:7")
    for fault, message in [({"url": "rows.arff"}, "no file"), ({"md5_checksum": "0"}, "checksum")]:
        openml.publish(7, PLANTS, "kind", **fault)
        with pytest.raises(AlstabError, match=message):
            load("openml:7")
    openml.publish(7, PLANTS, "kind")
    assert len(load("openml:7").dataset) == 6


def test_a_request_is_tried_four_times_a_second_apart(openml, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    openml.publish(7, PLANTS, "kind")
    openml.outages.update({"/api/7": 3, "/download/7": 4})
    with pytest.raises(AlstabError, match=r"503.*again resumes"):
        load("openml:7")
    assert (openml.requests, pauses) == (8, [1] * 6)
    assert len(load("openml:7").dataset) == 6


def test_the_time_limit_is_an_option(openml, db, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    openml.is_slow = True
    for source in (["openml:7"], ["--suite", "ensembles"]):
        result = alstab("add", *source, "--timeout", "0.02", "--db", db)
        assert "--timeout of more than 0.02 seconds" in " ".join(result.err.split())


def test_a_row_without_a_label_is_left_out(openml):
    openml.publish(7, PLANTS + "3,?,long\n", "kind")
    dataset = load("openml:7").dataset
    assert (dataset.target, len(dataset)) == ("kind", 6)


def test_no_network_points_to_from_without_retrying(tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("waited to retry"))
    result = alstab("add", "--suite", "dwyer-holte", "--db", tmp_path / "new.duckdb")
    assert result.status == 1
    assert re.fullmatch(r"Error: anneal: Could not download .*refused.* --from\.\n", result.err)
    assert not (tmp_path / "new.duckdb").exists()


@needs_shared
@pytest.mark.parametrize(
    ("name", "data_id", "target"),
    [
        ("anneal", 2, "class"),
        ("vehicle", 54, "Class"),
        ("wdbc", 1510, "Class"),
        ("yeast", 181, "class_protein_localization"),
    ],
)
def test_openmls_copies_give_the_papers_problem(openml, name, data_id, target):
    def positives(dataset):
        return [dataset.classes[label] in dataset.positive for label in dataset.labels]

    openml.publish(data_id, (UCI / "openml" / f"{name}.arff").read_text(), target)
    (theirs,), (ours,) = (load_suite("dwyer-holte", folder, name) for folder in (None, UCI))
    assert theirs.dataset.cells == pytest.approx(ours.dataset.cells, abs=1e-6, nan_ok=True)
    assert positives(theirs.dataset) == positives(ours.dataset)
    assert ["differs from the paper's" in note for note in theirs.notes] == [True] * (
        name == "wdbc"
    )


def test_a_copy_with_other_counts_is_reported(openml):
    openml.publish(182, PLANTS, "kind")
    (note,) = load_suite("ensembles", only="sat")[0].notes
    assert "6 rows, not 6,435" in note
    assert "standardised" in note
    openml.publish(31, PLANTS, "kind")
    with pytest.raises(AlstabError, match="not the paper's german: it has no class bad"):
        load_suite("dwyer-holte", only="german")
