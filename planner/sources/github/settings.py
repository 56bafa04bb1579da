"""Which repository to read, and where its pages are."""

import re
from typing import Annotated

import httpx2
from pydantic import AfterValidator

from planner.sources.api import ApiSettings
from planner.sources.api.settings import WebAddress


def _repository(written: str) -> str:
    name = written.strip().strip("/").removesuffix(".git")
    if not re.fullmatch(r"\w[\w.-]*/(?!\.\.?$)[\w.-]+", name, re.ASCII):
        raise ValueError("write it as owner/name, such as acme/checkout")
    return name


class GitHubSettings(ApiSettings):
    repo: Annotated[str, AfterValidator(_repository)]
    url: WebAddress = "https://api.github.com"

    def site(self) -> httpx2.URL:
        """GitHub's cloud serves its API at api.HOST, and Enterprise Server at HOST/api/v3."""
        if self.ui_url:
            return httpx2.URL(self.ui_url)
        api = httpx2.URL(self.url).copy_with(query=None)
        if prefix := re.fullmatch(r"(.*)/api/v\d/?", api.path):
            return api.copy_with(path=prefix[1] or "/")
        return api.copy_with(host=api.host.removeprefix("api."))
