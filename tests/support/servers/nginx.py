"""A real nginx on loopback, with the configuration that the manual gives."""

import re
import socket
from contextlib import contextmanager

import trustme

from tests.support.installation import ROOT
from tests.support.programs import free_port, require_program, serving

_AROUND = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    {folders}
    {site}
}}
"""


@contextmanager
def nginx(folder, port, upstream):
    """Serves TLS on `port`, and yields the authority of its certificate and its plain address."""
    program, authority, plain = require_program("nginx", "nginx-light"), trustme.CA(), free_port()
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(folder / "pem")
    site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "access.md").read_text(), re.DOTALL)[1]
    for theirs, ours in {
        "listen 80": f"listen 127.0.0.1:{plain}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "evidence.example.com": "localhost",
        "/etc/ssl/evidence.crt": folder / "pem",
        "/etc/ssl/evidence.key": folder / "pem",
        "http://127.0.0.1:8000": upstream,
    }.items():
        assert theirs in site
        site = site.replace(theirs, str(ours))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(_AROUND.format(folders=folders, site=site))

    def listens():
        with socket.create_connection(("127.0.0.1", port)):
            return True

    with serving([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], listens, folder):
        yield authority, f"http://127.0.0.1:{plain}"
