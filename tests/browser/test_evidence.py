from playwright.sync_api import expect

from tests.support.evidence_tools import SOURCE, giving
from tests.support.plans import PROBES, plan

NOON = 1772366400


def test_reading_searching_and_copying_evidence(visit):
    visit.installation.configure({"probe": PROBES, "give": SOURCE})
    page = visit.begin()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit.run(
        plan(
            {"id": "log", "tool": "probe.lines", "args": {"count": 1000, "text": "ERROR disk"}},
            giving("load", "metrics", [{"points": [[NOON + 60 * n, n] for n in range(11)]}]),
            giving("runs", "table", [{"id": "first", "spec": {"ports": [443]}}, {"id": "second"}]),
        )
    )
    visit.sees_turn("succeeded")

    panel = visit.open("log")
    panel.locator(".evidence").scroll_into_view_if_needed()
    expect(panel.get_by_text("ERROR disk 999")).to_be_in_viewport()
    panel.get_by_role("button", name="Older").click()
    expect(panel).to_contain_text("201 to 400 of 1,000 lines")
    expect(panel.get_by_role("button", name="Older")).to_be_focused()
    panel.get_by_role("searchbox").fill("DISK 12")
    expect(panel.locator("mark")).to_have_count(11)
    visit.is_accessible()

    panel = visit.open("load")
    panel.locator(".plot").hover()
    expect(panel.locator(".readout")).to_have_text("2026-03-01 12:05:00 UTC5 (no labels)")
    panel.locator(".plot").press("ArrowRight")
    expect(panel.locator(".readout")).to_contain_text("12:06:00")
    visit.is_accessible()

    panel = visit.open("runs")
    panel.get_by_text("1 field:").click()
    panel.get_by_text("443", exact=True).click()
    expect(panel.get_by_role("status")).to_have_text(
        "Copied ${{ runs.data.items[0].spec.ports[0] }}"
    )
    assert page.evaluate("navigator.clipboard.readText()").endswith("ports[0] }}")
    panel.get_by_text("second", exact=True).dblclick()
    assert page.evaluate("getSelection().toString().trim()") == "second"

    # As on plain http to another host.
    page.evaluate(
        "() => { window.real = navigator.clipboard; delete Navigator.prototype.clipboard }"
    )
    panel.locator(".evidence").focus()
    for key in ("Enter", "ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(panel.get_by_role("status")).to_have_text("Copied ${{ runs.data.items[1].id }}")
    assert page.evaluate("real.readText()") == "${{ runs.data.items[1].id }}"
    panel.get_by_role("button", name="As JSON").click()
    expect(panel.locator(".evidence > .tree")).to_contain_text("second")
