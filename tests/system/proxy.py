"""nginx with TLS and a path prefix, set up as docs/serving.md says."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.serving.server import free_port, until

_CONFIG = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 127.0.0.1:PORT ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        LOCATION
        location / { return 404; }
    }
}
"""


@contextmanager
def proxy_to(server_port, folder):
    """The address of the server behind the proxy."""
    manual, port = Path("docs/serving.md").read_text("utf-8"), free_port()
    location = re.search(r"```nginx\n(.*?)```", manual, re.S)[1].replace("8000", str(server_port))
    config = _CONFIG.replace("PORT", str(port)).replace("LOCATION", location)
    (folder / "nginx.conf").write_text(config, "utf-8")
    certify = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=lab"
    )
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    nginx = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([nginx, "-e", "stderr", "-p", folder, "-c", "nginx.conf"]) as process:
        try:
            until(listens, 30)
            yield f"https://127.0.0.1:{port}/frost/"
        finally:
            process.terminate()
