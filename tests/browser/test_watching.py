"""Watching a turn in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.plans import branch, each, plan
from tests.support.programs import eventually


def test_a_turn_is_explored_while_it_runs_and_replayed_after(visit, installation, probe):
    installation.configure()
    page = visit.begin()
    flaky = branch("flaky", "fail", {"category": "unreachable", "retry_after": 0.01}, retries=1)
    group = each("g", list("xyz"), "echo", depends_on="slow")
    visit.run(plan(branch("slow"), flaky, group, branch("end", "echo", after=["g", "flaky"])))
    visit.sees({"slow": "running", "flaky": "failed"})
    graph, slow = page.locator("#graph"), visit.node("slow")

    def camera():
        return graph.evaluate("g => [g.firstChild.clientWidth, g.scrollLeft, g.scrollTop]")

    visit.open("g")
    for path, kin in {"slow": "ancestor", "end": "dependant", "flaky": "none"}.items():
        expect(visit.node(path)).to_have_attribute("data-kin", kin)

    fitted = camera()
    page.get_by_role("button", name="Zoom in").dblclick()
    assert camera()[0] == pytest.approx(fitted[0] * 1.3**2, abs=2)
    graph.press("+")
    visit.node("flaky").hover()
    left, box = camera()[1], visit.node("flaky").bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 60, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    assert camera()[1] == pytest.approx(left - 60, abs=3)
    expect(visit.node("g")).to_have_attribute("data-kin", "self")  # a drag selects nothing
    graph.press("ArrowRight")
    held = camera()
    assert held[1] > left

    probe.open("slow")
    visit.sees_turn("partial")
    assert camera() == held
    expect(graph).to_be_focused()
    assert [n.get_attribute("data-branch") for n in graph.locator(".node.critical").all()] == [
        *("slow", "g", "end")
    ]
    visit.press("Fit")
    assert camera() == fitted

    box, touch = graph.bounding_box(), page.context.new_cdp_session(page)
    for kind, spread in (("touchStart", 40), ("touchMove", 70), ("touchMove", 80), ("touchEnd", 0)):
        fingers = [{"x": box["x"] + 300 + dx, "y": box["y"] + 60} for dx in (-spread, spread)]
        touch.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers * bool(spread)}
        )
    assert camera()[0] > fitted[0] * 1.5
    visit.press("Fit")
    visit.is_accessible()

    page.click("[data-view=timeline]")
    expect(page.locator("#timeline li:has([data-select=flaky]) .span.failed")).to_have_count(2)
    page.get_by_role("button", name="Open g").click()
    expect(page.locator("#timeline li")).to_have_count(7)
    expect(page.get_by_role("button", name="Close g")).to_be_focused()
    visit.is_accessible()

    page.click("[data-view=table]")
    visit.press("Tries")
    expect(page.locator("#table tbody a").first).to_have_text("flaky")
    visit.is_accessible()

    page.click("[data-view=graph]")
    page.get_by_label("Replay").press("Home")
    expect(slow).to_have_attribute("data-status", "pending")
    expect(graph.locator(".node")).to_have_count(4)
    page.get_by_label("Replay").press("End")
    visit.sees({"slow": "succeeded", "g/2": "succeeded"})

    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    graph.hover()
    held, top = camera(), page.evaluate("scrollY")
    page.mouse.wheel(0, -100)
    eventually(lambda: page.evaluate("scrollY") < top)
    assert camera() == held


def test_a_large_graph_letters_what_is_in_sight_and_the_lists_keep_up(visit, installation, probe):
    installation.configure()
    page = visit.begin()
    visit.run(plan(each("g", list(map(str, range(400))), max_parallel=1), branch("a"), branch("b")))
    page.get_by_role("link", name="Open g").click()
    for near, far in (("g/0", "g/399"), ("g/399", "g/0")):
        visit.node(near).locator("a").focus()
        expect(visit.node(near).locator(".name")).to_be_visible()
        expect(visit.node(far).locator(".name")).to_be_hidden()

    row = page.locator("#summary [data-select=b]")
    row.focus()
    for name in "ab":
        probe.open(name)
        expect(page.locator(f"#summary .succeeded[data-select={name}]")).to_be_visible()
    expect(row).to_be_focused()
    expect(page.locator("#summary .name")).to_have_text(["a", "b", "g"])
