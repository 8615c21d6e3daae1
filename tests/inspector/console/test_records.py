"""What the console reads from the store, against what the line put there."""

import csv
import json
import random
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from acquisition.patch import Box
from acquisition.stream.messages import Crop, Evidence
from inspector.console import reports
from inspector.store import queries, roll_map
from inspector.store.reader import reading
from tests.plant_kit import SPOT, STREAK


def busy_plant(make_plant, seed):
    """Defects open, grow, change their kind, merge, and reach from one roll into the next."""
    plant, rng = make_plant(), random.Random(seed)
    for row in range(40):
        if row == 20:
            plant.ask("start_roll", name="@SUM(A1);=2", at_mm=50 * row + 70)
        boxes = [Box(rng.randrange(400), rng.randrange(400), rng.randint(1, 99), rng.randint(1, 111)) for _ in range(9)]
        findings = [
            SPOT.model_copy(update={"box_px": box, "kind": rng.choice(["spot", "void"]), "score": rng.uniform(1, 9)})
            for box in boxes
        ]
        plant.pass_row(findings=[*findings, STREAK], uninspected="deadline" if rng.random() < 0.2 else None)
    return plant


@pytest.mark.parametrize("seed", range(3))
def test_the_counts_and_exports_agree_with_the_record(make_plant, monkeypatch, seed):
    plant = busy_plant(make_plant, seed)
    monkeypatch.setattr(queries, "EXPORT_PAGE", 3)
    for number in (1, 2):
        record, path = plant.roll(number), plant.config.store.path
        with reading(path) as database:
            summary = reports.summary(database, number)
            voids = queries.latest_defects(database, 500, roll=number, kind="void")
        assert {(t.kind, t.ink, t.severity): t.defects for t in summary.tallies} == Counter(
            (each["kind"], each["ink"], each["severity"]) for each in record["defects"]
        )
        assert {each.id for each in voids} == {each["id"] for each in record["defects"] if each["kind"] == "void"}
        assert summary.uninspected_m2["deadline"] == pytest.approx(record["uninspected_m2"])
        exported = json.loads("".join(reports.as_json(path, summary)))
        for part in ("defects", "uninspected"):
            assert sorted(each["y_mm"] for each in exported[part]) == sorted(each["y_mm"] for each in record[part])
    rows = list(csv.reader("".join(reports.as_csv(path, summary)).splitlines()))
    assert (len(rows), rows[1][2]) == (3 + len(record["defects"]) + len(record["uninspected"]), "'@SUM(A1);'=2")


@pytest.mark.parametrize("most_read", [1, 30_000])
@pytest.mark.parametrize("most", [1, 600])
def test_a_crowded_map_leaves_nothing_out(make_plant, monkeypatch, most, most_read):
    plant = busy_plant(make_plant, 0)
    monkeypatch.setattr(roll_map, "MOST_DEFECTS", most)
    monkeypatch.setattr(roll_map, "MOST_GAPS", most)
    monkeypatch.setattr(roll_map, "MOST_READ", most_read)
    with reading(plant.config.store.path) as database:
        shown = roll_map.roll_map(database, 1, 200, 700)
    assert bool(shown.crowds) == (most == 1)
    for part, drawn in ("defects", shown.defects + shown.crowds), ("uninspected", shown.uninspected):
        for each in (each for each in plant.roll()[part] if 200 <= each["y_mm"] < 700):
            assert any(
                0 <= each["x_mm"] - b.x_mm <= b.width_mm and 0 <= each["y_mm"] - b.y_mm <= b.length_mm for b in drawn
            )


def test_a_store_of_format_1_gets_its_counts(make_plant, tmp_path):
    with closing(sqlite3.connect(tmp_path / "line.sqlite")) as database:
        database.executescript((Path(__file__).parents[1] / "store/format-1.sql").read_text(encoding="utf-8"))
    with reading(make_plant().config.store.path) as database:
        summary = reports.summary(database, 2)
        assert (summary.roll.defect_count, [each.kind for each in summary.worst]) == (2, ["nozzle", "spot"])
        assert "A-17" in reports.html(database, summary)


def test_a_label_keeps_its_evidence_when_the_picture_is_dropped(make_plant):
    plant = make_plant(store={"crop_days": 1})
    evidence, recipe = Evidence(peak=1.2, design_mm=(3, 4), crop=bytes(2048)), plant.state.recipe
    for x in (0, 100):
        spot = SPOT.moved(x, 0)
        plant.pass_row(findings=[spot], crops=[Crop(box_px=spot.box_px, png=b"png", evidence=evidence)], recipe=recipe)
    assert plant.ask("label_defect", id=9, label="real").error == "unknown_defect"
    plant.ask("label_defect", id=2, label="false", by="ada")
    plant.commit()
    plant.time += 2 * 86_400
    plant.store.space.tidy()
    assert plant.rows("SELECT defect FROM evidence UNION ALL SELECT defect FROM crops") == [(2,)]
    with reading(plant.config.store.path) as database:
        assert [(row["label"], row["peak"]) for row in queries.labelled(database, [recipe])] == [("false", 1.2)]
