import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from acquisition.errors import InputError
from acquisition.stream.messages import Crop
from inspector.plant import StoreSettings
from inspector.store import reader, space
from inspector.store.schema import MIGRATIONS, migrate
from inspector.store.writer import Store
from tests.plant_kit import SPOT, STREAK


def spots(plant, count):
    for number in range(count):
        spot = SPOT.moved(20 * (number % 20), 0)
        plant.pass_row(findings=[spot], crops=[Crop(box_px=spot.box_px, png=bytes(1000))])


def test_a_store_of_format_1_opens_whole_and_the_line_goes_on(make_plant, tmp_path):
    with closing(sqlite3.connect(tmp_path / "line.sqlite")) as database:
        database.executescript(Path(__file__).with_name("format-1.sql").read_text(encoding="utf-8"))
    plant = make_plant()
    roll = plant.roll(2)
    assert (roll["name"], [each["kind"] for each in roll["defects"]], len(roll["uninspected"])) == (
        "A-17",
        ["spot", "nozzle"],
        1,
    )
    assert (sorted(plant.alarms), plant.state.last_result) == (["coverage", "nozzle 2", "spot C"], 3)
    plant.restart_camera("left")
    plant.restart_camera("right")
    plant.row = 4
    plant.pass_row(findings=[STREAK])
    assert (plant.roll(2)["length_mm"], plant.of_type("result")[0].id) == (250, 4)


def test_a_migration_is_whole_or_not_at_all(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as database:
        added = [*MIGRATIONS, "ALTER TABLE rolls ADD COLUMN note TEXT"]
        with pytest.raises(sqlite3.OperationalError):
            migrate(database, tmp_path, [*added, "DROP TABLE rolls; DROP TABLE nothing"])
        assert database.execute("PRAGMA user_version").fetchone() == (len(added),)
        assert database.execute("SELECT note FROM rolls").fetchall() == []
    with pytest.raises(InputError, match="from a later release"):
        Store(StoreSettings(path=tmp_path / "store"))


def test_a_file_that_is_no_store_is_refused_and_left_as_it_is(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other")) as database:
        database.execute("CREATE TABLE orders (id)")
    (tmp_path / "text").write_text("my notes" * 100)
    for name, cause in ("other", "another program's database"), ("text", "not a database"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InputError, match=cause):
            Store(StoreSettings(path=tmp_path / name))
        assert (tmp_path / name).read_bytes() == before


def test_a_store_has_one_writer(make_plant):
    with pytest.raises(InputError, match="another line service"):
        Store(make_plant().config.store)


def test_retention_drops_the_oldest_crops_and_no_record(make_plant):
    plant = make_plant(store={"crop_gb": 3.5e-6, "crop_days": 1})
    spots(plant, 5)
    plant.store.space.tidy()
    assert plant.rows("SELECT defect FROM crops") == [(3,), (4,), (5,)]
    plant.time += 1000 * 86_400
    plant.store.space.tidy()
    assert (plant.rows("SELECT defect FROM crops"), plant.store.space.crop_bytes, len(plant.roll()["defects"])) == (
        [],
        0,
        5,
    )


def test_records_go_only_when_the_config_says_so(make_plant):
    plant = make_plant(store={"record_days": 30})
    plant.ask("start_roll", name="new", at_mm=100)
    plant.pass_row(findings=[SPOT])
    plant.pass_row(3, findings=[STREAK])
    plant.time += 31 * 86_400
    for _ in range(2):
        plant.store.space.tidy()
    assert (plant.rows("SELECT name FROM rolls"), plant.rows("SELECT kind FROM defects")) == ([("new",)], [("nozzle",)])


def test_on_a_low_disk_records_take_the_reserve_and_the_file_does_not_grow(make_plant, monkeypatch):
    plant = make_plant()
    monkeypatch.setattr(space, "LOW_DISK_BYTES", 2 * shutil.disk_usage(plant.config.store.path).total)
    pages = plant.rows("PRAGMA page_count")
    spots(plant, 40)
    assert (plant.rows("PRAGMA page_count"), plant.rows("SELECT * FROM crops")) == (pages, [])
    assert (len(plant.roll()["defects"]), plant.alarms["disk"].active) == (40, True)


def test_replay_says_when_events_are_gone(make_plant, monkeypatch):
    plant = make_plant()
    spots(plant, 3)
    assert plant.store.events_after(1, 1) == (plant.events[2:], True)
    monkeypatch.setattr(space, "REPLAY_EVENTS", 2)
    plant.store.space.tidy()
    assert plant.store.events_after(1, 1) == (plant.events[-2:], False)


def test_a_backup_of_a_store_in_use_is_one_whole_file(make_plant, tmp_path):
    plant, copy = make_plant(), tmp_path / "backup" / "a copy?.sqlite"
    spots(plant, 2)
    copy.parent.mkdir()
    reader.back_up(plant.config.store.path, copy)
    with reader.reading(copy) as database:
        assert reader.roll_record(database, 1) == plant.roll()
    assert list(copy.parent.iterdir()) == [copy]
    with pytest.raises(InputError, match="exists already"):
        reader.back_up(plant.config.store.path, copy)
