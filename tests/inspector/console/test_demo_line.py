"""The demo's line, started process by process, with a browser on its console and Prometheus on its metrics.

The tests share the line and run in order: the last ones break it.
"""

import csv
import json
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from inspector.config import load_config
from inspector.demo.preparation import write_toml
from tests.console_kit import api_client, browser_page
from tests.line_kit import ROOT, fetch, needs, wait_for

pytestmark = needs("chromium", "prometheus", "promtool")

NAME = "=1+1 <img src=x onerror=alert(1)> Eiche ä"


def metrics_addresses(config):
    cameras = [config.camera_addresses(name).metrics for name in config.camera_names]
    return [config.line_metrics_address, config.worker_metrics_address(0), *cameras]


def prometheus_command(config, folder):
    scrape = (ROOT / "deploy/prometheus.yml").read_text().replace("_interval: 5s", "_interval: 1s")
    scrape = re.sub(r"alerting:.*?\n\n", "", scrape.replace("alerts.yml", f"{ROOT}/deploy/alerts.yml"), flags=re.S)
    scrape = re.sub(
        r"127.0.0.1:(\d+)", lambda usual: f"127.0.0.1:{int(usual[1]) - 7400 + config.network.base_port}", scrape
    )
    (folder / "prometheus.yml").write_text(scrape)
    web = config.on_free_ports().line_metrics_address
    return web, [
        "prometheus",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={web}",
    ]


@pytest.fixture(scope="module")
def line(default_demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("line")
    nozzle = {"kind": "nozzle", "ink": "M", "x_mm": 60, "y_mm": 25, "size_mm": 15}
    press = {"seed": 3, "speed_mm_per_second": 30, "defects": {"spacing_mm": 300, "placed": [nozzle]}}
    settings = load_config(default_demo.folder / "line.toml").on_free_ports().model_dump(mode="json", exclude_none=True)
    settings |= {"store": {"reserve_mb": 4}, "library": "jobs", "log_format": "json"}
    settings["rig"]["producer"] = str(write_toml(folder / "press.toml", press))
    config = load_config(file := write_toml(folder / "line.toml", settings))
    with ExitStack() as stack, (folder / "log").open("w") as log:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, **options))
            stack.callback(process.terminate)
            return process

        def inspector(command, *options):
            return start(Path(sys.executable).with_name("inspector"), command, file, *options, stdout=log, stderr=log)

        web, prometheus = prometheus_command(config, folder)
        start(*prometheus, stderr=subprocess.DEVNULL)
        service, _ = inspector("serve"), inspector("worker")
        wait_for(lambda: fetch(config.worker_metrics_address(0), "readyz"), lambda: time.sleep(0.2))
        cameras = [inspector("acquire", "--camera", name) for name in config.camera_names]

        def query(expression):
            return json.loads(fetch(web, f"api/v1/query?{urlencode({'query': expression})}"))["data"]["result"]

        with api_client(config) as api, browser_page() as page:
            page.goto(config.console_url)
            yield SimpleNamespace(**locals())


def go(page, name):
    page.locator("nav").get_by_role("link", name=name).click()


def press(page, name):
    page.locator("main").get_by_role("button", name=name, exact=True).first.click()


def confirm(page, name):
    page.get_by_role("dialog").get_by_role("button", name=name).click()


def test_an_operator_sees_an_alarm_opens_its_defect_and_acknowledges_it(line):
    page = line.page
    expect(page.locator("#status")).to_contain_text("Inspecting")
    expect(page.locator("#top-alarm")).to_be_visible()
    expect(page.locator(".map a").first).to_be_visible()
    go(page, "Alarms")
    alarm = page.locator("main .alarm", has_text=re.compile(r"Magenta, head 3, nozzle \d+: purge"))
    alarm.get_by_role("button", name="Defect").click()
    expect(page.locator("h1")).to_contain_text("Nozzle, magenta")
    for picture in page.locator(".panel img").all():
        expect(picture).to_have_js_property("naturalHeight", 128)
    page.get_by_label("Note").fill(NAME)
    press(page, "Real defect")
    expect(page.locator("dl")).to_contain_text(NAME)
    go(page, "Alarms")
    alarm.get_by_role("button", name="Acknowledge").click()
    expect(alarm).not_to_contain_text("not acknowledged")
    go(page, "Press")
    expect(page.locator(".heads .high").first).to_contain_text("▲")
    expect(page.locator(".chart")).to_have_count(4)
    assert page.errors == []


def test_an_engineer_teaches_and_activates_a_job_and_goes_back(line, default_demo):
    page = line.page
    go(page, "Jobs")
    press(page, "New job")
    page.get_by_label("Name").fill(NAME)
    confirm(page, "Add")
    press(page, "Teach")
    page.get_by_label("Design").set_input_files(default_demo.folder / "design.tif")
    page.get_by_label("running web").check()
    page.get_by_label("Quick").check()
    confirm(page, "Teach")
    expect(page.locator("main")).to_contain_text("Taking prints")
    expect(page.locator("main")).to_contain_text("Injected defects found", timeout=180_000)
    press(page, "Activate")
    confirm(page, "Activate")
    expect(page.locator("main")).to_contain_text("Running")

    page.get_by_role("link", name="Sensitivity and zones").click()
    (design := page.locator(".design img")).evaluate("image => image.decode()")
    page.locator(".design").drag_to(
        page.locator(".design"), source_position={"x": 20, "y": 20}, target_position={"x": 120, "y": 120}
    )
    page.get_by_label("Expected false alarms").select_option("1000")
    press(page, "Preview changes")
    expect(page.locator("h1")).to_contain_text("version 2", timeout=180_000)
    zone = line.api.get("jobs/101/versions/2").json()
    assert (zone["false_alarms"], zone["zones"][0]["treatment"]) == (1000, "masked")
    assert zone["zones"][0]["box_mm"][2] == pytest.approx(
        100 * zone["design_mm"][0] / design.bounding_box()["width"], rel=0.05
    )
    press(page, "Activate version 2")
    confirm(page, "Activate")
    wait_for(lambda: line.api.get("live").json()["job_version"] == 2, lambda: time.sleep(0.2))
    press(page, "Go back to this")
    confirm(page, "Activate")
    go(page, "Live")
    expect(page.locator(".tiles")).to_contain_text(f"{NAME}Version 1")
    changes = [each["what"] for each in line.api.get("audit").json() if each["who"].startswith("console via")]
    assert {"label_defect", "add_job", "upload_design", "teach", "adjust", "prepare_job", "change_job"} <= {*changes}
    assert page.errors == []


def test_a_roll_is_found_and_its_report_downloaded(line):
    page = line.page
    press(page, "Start roll")
    page.get_by_label("Name").fill(NAME)
    confirm(page, "Start")
    expect(page.locator(".tiles")).to_contain_text(f"Roll 2{NAME}")
    go(page, "Rolls")
    page.get_by_label("Name or number").fill("1+1 <IMG")
    press(page, "Search")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.goto(f"{line.config.console_url}#/rolls/1")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
    assert [row["note"] for row in rows if row["label"]] == [f"'{NAME}"]
    assert "job_change" in {row["cause"] for row in rows}
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Report to print").click()
    for words in ("Yield", "job change", "0.09 mm speck", NAME):
        expect(popup.value.locator("body")).to_contain_text(words)
    popup.value.close()
    go(page, "Audit")
    expect(page.locator("tbody")).to_contain_text("Start roll")
    assert page.errors == []


def test_every_dashboard_query_has_data_and_the_manual_names_every_metric(line):
    boards = [json.loads(path.read_text()) for path in (ROOT / "deploy/grafana/dashboards").iterdir()]
    queries = [target["expr"] for board in boards for panel in board["panels"] for target in panel["targets"]]
    assert [
        query for query in queries if "_gpu_" not in query and not line.query(re.sub(r"\$__\w+", "5m", query))
    ] == []
    manual = (ROOT / "docs/metrics.md").read_text()
    for address in metrics_addresses(line.config):
        subprocess.run(["promtool", "check", "metrics"], input=fetch(address), text=True, check=True)
        assert [
            name for name in re.findall(r"# TYPE (inspector_\w+)", fetch(address)) if f"`{name}`" not in manual
        ] == []
        assert (fetch(address, "healthz"), fetch(address, "readyz")) == ("ok\n", "ok\n")


def test_killing_a_camera_shows_at_the_console_and_fires_its_alert(line):
    assert line.query('ALERTS{alertname="CameraDown"}') == []
    line.cameras[1].kill()
    expect(line.page.locator("#status")).to_contain_text("FAULTA camera sends nothing")
    assert (fetch(line.config.line_metrics_address, "healthz"), fetch(line.config.line_metrics_address, "readyz")) == (
        "ok\n",
        "",
    )
    (alert,) = wait_for(
        lambda: line.query('ALERTS{alertname="CameraDown", alertstate="firing"}'), lambda: time.sleep(0.5)
    )
    assert alert["metric"]["instance"] == str(line.config.camera_addresses("camera1").metrics)


def test_a_frozen_line_service_and_a_lost_console_never_look_well(line):
    go(line.page, "Live")
    line.service.send_signal(signal.SIGSTOP)
    expect(line.page.locator("#status")).to_contain_text("LINE SERVICE DOWN")
    line.service.send_signal(signal.SIGCONT)
    expect(line.page.locator("#status")).to_contain_text("FAULT")
    logged = [json.loads(entry) for entry in (line.folder / "log").read_text().splitlines()]
    assert {"line", "console", "worker 0", "camera camera0"} <= {entry["process"] for entry in logged if entry["time"]}
    line.service.kill()
    expect(line.page.locator("#status")).to_contain_text("NO CONNECTION")
    expect(line.page.locator(".tiles")).to_have_css("opacity", "0.25")
