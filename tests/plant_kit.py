"""A line service's state with a real store, fed by hand, on a clock that the test turns."""

import time
from concurrent.futures import Future
from contextlib import ExitStack

from acquisition.patch import Box, Finding
from acquisition.stream.messages import Captured, Presence, Report, Result, Trigger
from inspector.line.line import Line
from inspector.line.orders import obey
from inspector.line.state import state_of
from inspector.outputs.commands import REQUESTS, Order
from inspector.store import reader
from inspector.store.writer import Store
from tests.line_kit import place, tiny_recipe, two_lanes

CAMERAS = ("left", "right")
SPOT = Finding(box_px=Box(10, 16, 5, 5), ink="C", kind="spot", score=3)
STREAK = Finding(box_px=Box(100, 0, 2, 512), ink="M", kind="nozzle", score=5, design_x_mm=10)
ROW_MM, ROW_M2 = 50, 0.005  # of both lanes


class Plant(ExitStack):
    """The web moves a row of patches, 50 mm, in each `pass_row`, at 500 mm/s."""

    def __init__(self, folder, monkeypatch, **settings):
        super().__init__()
        self.time, self.events, self.row = 1e9, [], 0
        monkeypatch.setattr(time, "time", lambda: self.time)
        store = {"path": folder / "line.sqlite", "reserve_mb": 4} | settings.pop("store", {})
        self.config = two_lanes(recipe=tiny_recipe(folder / "recipe"), store=store, **settings)
        self.sequences, self.numbers = dict.fromkeys(CAMERAS, 0), dict.fromkeys(CAMERAS, 0)
        self.triggers, self.starts, self.speed, self.alive = {}, dict.fromkeys(CAMERAS, 1), None, set(CAMERAS)
        self.restart()

    def restart(self, **changes):
        """As after a kill: what was not committed is gone."""
        self.close()
        self.config = self.config.model_copy(update=changes)
        self.store = self.enter_context(Store(self.config.store))
        self.start = self.store.latest_start() + 1
        self.line = Line(self.config, self.store)

    def restart_camera(self, camera):
        self.starts[camera] += 1
        self.sequences[camera] = self.numbers[camera] = 0
        self.triggers.pop(camera, None)

    def commit(self):
        batch = self.line.take_batch()
        events = [
            each.model_copy(update={"start": self.start, "sequence": n})
            for n, each in enumerate(batch.events, len(self.events))
        ]
        self.store.commit(batch, events)
        self.line.committed()
        self.events += events
        return events

    def report(self, camera, *entries):
        first = self.sequences[camera]
        self.sequences[camera] += len(entries)
        sent = {"oldest_held": first, "first_sequence": first, "entries": list(entries)}
        report = Report(
            camera=camera, start=self.starts[camera], acquiring=True, trigger=self.triggers.get(camera), **sent
        )
        self.line.enter(report)
        return report

    def captured(self, camera, row):
        self.numbers[camera] += 1
        self.triggers[camera] = trigger = Trigger(y_px=row * 500 - 6, at=self.time)
        cores = [place(camera, row).core_px]
        return Captured(
            first_number=self.numbers[camera] - 1, taken_at=self.time, frame_y_px=trigger.y_px, cores_px=cores
        )

    def result(self, camera, row, number=None, findings=(), uninspected=None, **more):
        number = self.numbers[camera] - 1 if number is None else number
        return Result(number=number, place=place(camera, row), uninspected=uninspected, findings=list(findings), **more)

    def pass_row(self, rows=1, seconds=0.1, **left):
        """`left` is what the left camera's result says."""
        for _ in range(rows):
            self.wait(seconds)
            for camera in sorted(self.alive):
                captured = self.captured(camera, self.row)
                self.report(camera, captured, self.result(camera, self.row, **left if camera == "left" else {}))
            self.row += 1
            self.commit()

    def wait(self, seconds):
        for _ in range(round(seconds / 0.1)):
            self.time += 0.1
            self.line.now += 0.1
            self.line.jobs.attend(b"worker", Presence(recipes=self.line.wanted().recipes, failures={}), self.line.now)
            if self.config.controller:
                self.ask("heartbeat", speed_mm_per_second=self.speed)
            for camera in self.alive:
                self.report(camera)
            self.line.watch()
        self.commit()

    def ask(self, command, **keys):
        request = REQUESTS.validate_python({"command": command, **keys})
        return obey(self.line, Order(request, "test", None, self.time, Future()), store_works=True)

    @property
    def marks(self):
        """The results, apart from those for web that was short of the marker before the line protected it."""
        return [result for result in self.of_type("result") if result.cause != "unprotected"]

    def of_type(self, name):
        return [event for event in self.events if event.type == name]

    @property
    def state(self):
        return state_of(self.line)

    @property
    def alarms(self):
        return {alarm.key: alarm for alarm in self.line.alarms.open}

    def roll(self, number=1):
        with reader.reading(self.config.store.path) as database:
            return reader.roll_record(database, number)

    def rows(self, query):
        with reader.reading(self.config.store.path) as database:
            return [tuple(row) for row in database.execute(query)]
