"""Every page, behind nginx with TLS and a path prefix."""

import pytest
from playwright.sync_api import expect

from tests.harness import ADMIN_KEY
from tests.operations import backends
from tests.operations.sites import QUICK, submit, train


@pytest.mark.parametrize("upstream_path", ["/", ""], ids=["prefix removed", "prefix kept"])
def test_the_console_and_swagger_ui(require, launch, browser, tmp_path, upstream_path):
    require(backends.program("nginx"), "nginx")
    server = launch("--demo", "--root-path", "/apps/risk/")
    with (
        backends.nginx(tmp_path, "/apps/risk", server.url + upstream_path) as (url, _),
        browser.new_context(ignore_https_errors=True) as context,
    ):
        page, replies, errors = context.new_page(), [], []
        page.on("response", replies.append)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto(url)
        page.get_by_label("key").fill(ADMIN_KEY)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="heart").click()
        page.get_by_role("link", name="Report", exact=True).click()
        expect(page.frame_locator("iframe").get_by_text("Baseline characteristics")).to_be_visible()

        page.get_by_role("link", name="API reference").click()
        operation = page.locator(".opblock[id$='-health']")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        operation.get_by_role("button", name="Execute").click()
        expect(operation.locator(".live-responses-table")).to_contain_text('"ok"')

        assert errors == []
        assert [r.url for r in replies if r.status >= 400 or not r.url.startswith(url)] == []
    assert train(server.api, "heart").headers["location"] == "/apps/risk/models/heart?version=2"
    assert submit(server.api, "heart", QUICK).startswith("/apps/risk/jobs/")
