"""Logins, roles, TLS, other sites and limits, against real processes."""

import ssl
import subprocess
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from pydantic import ValidationError

from inspector.console.users import remove_user, set_user
from inspector.plant import ConsoleSettings
from inspector.recipe.library import Library, Version
from inspector.recipe.store import recipe_hash
from tests.console_kit import api_client, browser_page
from tests.line_kit import Bench, needs, tiny_recipe, wait_for

pytestmark = [needs("openssl"), pytest.mark.xdist_group("access")]

PASSWORD = "pässword 123"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    request = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=line -addext subjectAltName=IP:127.0.0.1 -keyout key -out pem"
    )
    subprocess.run(["openssl", *request.split()], cwd=folder, check=True, capture_output=True)
    console = {"users": folder / "users.toml", "certificate": folder / "pem", "key": folder / "key", "upload_mb": 1}
    with Bench(folder, console=console, library=folder / "jobs") as bench, ExitStack() as clients:
        bench.start("console")
        bench.serve()

        def client(role=None, name=None):
            api = clients.enter_context(
                api_client(bench.config, verify=ssl.create_default_context(cafile=folder / "pem"))
            )
            if role:
                assert api.post("session", json={"name": name or role, "password": PASSWORD}).json()["role"] == role
            return api

        for name, role in {
            "viewer": "viewer",
            "operator": "operator",
            "engineer": "engineer",
            "gone": "viewer",
        }.items():
            set_user(console["users"], name, role, PASSWORD)
        yield SimpleNamespace(
            config=bench.config, client=client, **{role: client(role) for role in ("viewer", "operator", "engineer")}
        )


def operations(api):
    for path, methods in api.get("openapi.json").json()["paths"].items():
        filled = path.format(defect=1, roll=1, job=1, version=0, panel="print", form="csv").removeprefix("/api/")
        yield from ((method.upper(), filled) for method in methods if filled != "session")


def test_nothing_is_told_without_a_login_and_a_viewer_changes_nothing(secured):
    stranger = secured.client()
    assert len(list(operations(stranger))) > 25
    for method, path in operations(stranger):
        assert stranger.request(method, path, json={}).status_code == 401, path
        assert method == "GET" or secured.viewer.request(method, path, json={}).status_code == 403, path


def test_an_operator_runs_the_line_and_only_an_engineer_changes_how_it_inspects(secured):
    operator, watch = secured.operator, {"command": "watch_only", "on": False}
    assert operator.post("commands", json={"command": "start_roll", "name": "A", "by": "the boss"}).is_success
    assert secured.viewer.get("audit").json()[0]["who"] == "operator via zeromq 127.0.0.1"
    assert [
        operator.post(path, json=body).status_code for path, body in (("commands", watch), ("jobs", {"name": "a"}))
    ] == [403, 403]
    assert secured.engineer.post("commands", json=watch).is_success
    assert secured.engineer.post("commands", json={"command": "latch", "counts": 1}).status_code == 422


def test_guessing_is_slowed_and_a_removed_user_is_out_at_once(secured):
    stranger, gone = secured.client(), secured.client("viewer", "gone")
    tries = [stranger.post("session", json={"name": "nobody", "password": "guess"}).status_code for _ in range(6)]
    assert tries == [401] * 5 + [429]
    cookie = stranger.post("session", json={"name": "viewer", "password": PASSWORD}).headers["set-cookie"]
    assert all(flag in cookie for flag in ("HttpOnly", "Secure", "SameSite=strict"))
    remove_user(secured.config.console.users, "gone")
    wait_for(lambda: gone.get("live").status_code == 401)
    assert secured.config.console.users.stat().st_mode & 0o077 == 0


def test_what_is_too_large_or_no_image_is_refused_and_leaves_no_version(secured):
    api = secured.engineer
    job = f"jobs/{api.post('jobs', json={'name': 'oak'}).json()['number']}"
    assert api.put(f"{job}/design?name=big.tif", content=bytes(10**6 + 1)).status_code == 413
    assert api.put(job, json={"name": "a" * 2**18}).status_code == 413
    assert api.put(f"{job}/design?name=../notes.txt", content=bytes(400_000)).json()["card"]["design"] == "../notes.txt"
    assert api.post(f"{job}/versions", json={"task": "teach", "from_design": True}).status_code == 202
    task = wait_for(
        lambda: (task := api.get("live").json()["task"])["state"] != "running" and task, lambda: time.sleep(0.2)
    )
    assert task["error"] == "../notes.txt: not an image in a supported format, or cut short"
    assert api.get(job).json()["card"]["versions"] == []
    assert "no active version" in api.post(f"{job}/activation", json={}).json()["detail"]


def test_a_version_that_no_worker_took_is_neither_active_nor_left_prepared(secured):
    library = Library(secured.config)
    version = Version(number=1, recipe=recipe_hash(tiny_recipe(library.own_folder(1, 1), b"keener")))
    library.save(1, library.card(1).model_copy(update={"versions": [version]}))
    assert secured.operator.post("jobs/1/activation", json={"version": 1}).status_code == 403
    assert "0 of 0 workers" in secured.engineer.post("jobs/1/activation", json={"version": 1}).json()["detail"]
    wait_for(lambda: secured.viewer.get("live").json()["state"]["next_recipe"] != version.recipe)
    assert (library.card(1).active, secured.engineer.delete("jobs/1/versions/1").status_code) == (0, 204)


@needs("chromium")
def test_a_viewer_logs_in_and_is_offered_no_change(secured):
    with browser_page(ignore_https_errors=True) as page:
        page.goto(f"{secured.config.console_url}#/jobs/1")
        page.get_by_label("Name").fill("viewer")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
        expect(page.locator("main")).to_contain_text("From the config")
        assert page.locator("main").get_by_role("button").count() == 0
        page.get_by_role("button", name="Log out").click()
        expect(page.locator("h1")).to_have_text("Log in")


def test_without_a_login_no_other_site_or_proxy_gets_in(tmp_path):
    with Bench(tmp_path, library=tmp_path / "jobs") as bench:
        bench.start("console")
        with api_client(bench.config) as api:
            assert api.get("live").json()["state"] is None
            for header in {"Host": "rebound.example.com"}, {"X-Forwarded-For": "192.0.2.1"}:
                assert api.get("live", headers=header).status_code == 403
            del api.headers["X-Inspector"]
            assert api.post("jobs", json={"name": "a"}).status_code == 403
            asked = api.options(
                "jobs", headers={"Origin": "http://example.com", "Access-Control-Request-Method": "POST"}
            )
            assert "access-control-allow-origin" not in asked.headers
            assert "frame-ancestors 'none'" in asked.headers["content-security-policy"]
    assert not (tmp_path / "jobs").exists()


@pytest.mark.parametrize(
    ("settings", "needed"),
    [
        ({"host": "10.0.0.1"}, "users"),
        ({"behind_proxy": True}, "users"),
        ({"host": "0.0.0.0", "users": "u"}, "certificate"),
    ],
)
def test_beyond_loopback_it_needs_a_login_and_tls(settings, needed):
    with pytest.raises(ValidationError, match=f"needs `{needed}`"):
        ConsoleSettings(**settings)
