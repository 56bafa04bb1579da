"""A team's set-up, all of it real: nginx with TLS in front, and Gitea for single sign-on."""

import ssl

import httpx2
import pytest
from playwright.sync_api import expect

from tests.browser.conftest import HIDDEN_UNTIL_LOADED, Visit
from tests.support.plans import branch, plan
from tests.support.programs import free_port
from tests.support.servers.gitea import OWNER, PASSWORD, gitea
from tests.support.servers.nginx import nginx


@pytest.fixture
def site(installation, tmp_path):
    """The provider is on 127.0.0.1 and the site on localhost, which to a browser are two sites."""
    port, inner = free_port(), f"http://127.0.0.1:{free_port()}"
    url = f"https://localhost:{port}"
    with gitea() as provider, nginx(tmp_path, port, inner) as (authority, plain):
        provider.post("/orgs", json={"username": "sre"}).raise_for_status()
        ours = {"name": "Evidence", "redirect_uris": [f"{url}/sign-in/oidc/callback"]}
        ours = provider.post("/user/applications/oauth2", json=ours | {"confidential_client": True})
        discovery = provider.get(provider.base_url.join("/.well-known/openid-configuration"))
        oidc = {"issuer": discovery.json()["issuer"], "client_id": ours.json()["client_id"]}
        oidc |= {"client_secret_env": "OIDC_SECRET", "groups": {"sre": {"default": "admin"}}}
        installation.configure(oidc=oidc)
        installation.env |= {"EVIDENCE_URL": url, "OIDC_SECRET": ours.json()["client_secret"]}
        installation.url = inner
        installation.serve()
        installation.inner, installation.plain = inner, plain
        installation.trust = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
        yield installation


@pytest.fixture
def person(browser, site):
    def arrive():
        context = browser.new_context(ignore_https_errors=True)
        context.add_init_script(HIDDEN_UNTIL_LOADED)
        return Visit(context.new_page(), site)

    return arrive


def test_a_team_signs_in_manages_members_and_watches_a_turn(site, person, probe):
    lead, colleague = person(), person()
    page = lead.page
    page.goto(f"{site.plain}/access")
    expect(page).to_have_url(f"{site.url}/sign-in?next=/access")
    page.get_by_role("link", name="single sign-on").click()
    page.fill("#user_name", OWNER)
    page.fill("#password", PASSWORD)
    page.press("#password", "Enter")
    page.click("#authorize-app")
    expect(page.locator("h1")).to_have_text("Access to default You: admin")
    assert all(cookie["secure"] for cookie in page.context.cookies(site.url))
    lead.errors.clear()  # the provider's pages had their own

    page.get_by_label("User name").fill("on-call")
    lead.press("Add a member")
    colleague.page.goto(page.get_by_label("Sign-in link for on-call", exact=True).input_value())
    page.get_by_label("Token name").fill("laptop")
    lead.press("Make a token")
    bearer = {"Authorization": f"Bearer {page.get_by_label('New token').input_value()}"}
    lead.is_accessible()
    page.reload()
    expect(page.locator("#tokens tbody tr")).to_have_count(1)
    expect(page.locator("#secret")).to_have_count(0)

    lead.run(plan(branch("a"), branch("b")))
    lead.sees({"a": "running"})
    with colleague.page.expect_websocket() as opened:
        colleague.page.goto(page.url)
    assert opened.value.url.startswith("wss://")
    probe.open("a")
    colleague.sees({"a": "succeeded", "b": "running"})

    page.get_by_role("link", name="Access").click()
    page.on("dialog", lambda dialog: dialog.accept())
    lead.press("Remove on-call")
    expect(colleague.page.get_by_text("no longer in this workspace")).to_be_visible()
    assert lead.errors == []

    with httpx2.Client(verify=site.trust, trust_env=False, headers=bearer) as client:
        reply = client.get(f"{site.url}/api/turns")
        assert reply.json()["items"][0]["actor"] == f"sso:{OWNER}"
        assert reply.headers["Strict-Transport-Security"].startswith("max-age=86400")
        assert client.get(f"{site.inner}/healthz").status_code == 200
