from playwright.sync_api import expect


def test_a_request_can_be_tried_and_nothing_leaves_the_server(visit):
    page, asked = visit.begin("--no-worker"), []
    page.on("request", lambda request: asked.append(request.url))
    page.get_by_role("link", name="API", exact=True).click()
    page.get_by_role("button", name="Authorize", exact=True).click()
    token = visit.installation.api.headers["Authorization"].removeprefix("Bearer ")
    page.locator(".modal-ux input").fill(token)
    page.keyboard.press("Enter")
    page.locator(".close-modal").click()
    page.get_by_text("List turns, newest first").click()
    visit.press("Try it out")
    visit.press("Execute")
    expect(page.locator(".live-responses-table")).to_contain_text('"items": []')
    assert [url for url in asked if not url.startswith(f"{visit.installation.url}/")] == []
