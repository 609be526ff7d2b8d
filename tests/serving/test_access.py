import pytest
from starlette.testclient import TestClient

from ftd_ray.serving import site
from ftd_ray.serving.access import token_digest

TOKEN = "sésame ✓"


def client_of(digest, **arguments):
    app = site.new_app()
    app.get("/secret")(lambda: "seen")
    site.complete(app, digest, workbench=False)
    return TestClient(app, "http://localhost", **arguments)


@pytest.fixture
def client(monkeypatch):
    monkeypatch.setenv("FTD_TOKEN", TOKEN)
    return client_of(token_digest())


def test_without_a_token_only_this_machine_is_answered():
    assert client_of(None, client=("127.0.0.1", 1)).get("/secret").status_code == 200
    assert client_of(None, client=("192.0.2.1", 1)).get("/secret").status_code == 403


def test_a_program_needs_the_bearer_token(client):
    assert client.get("/secret").status_code == 401
    assert client.get("/secret", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert client.get("/healthz").status_code == client.get("/page/style.css").status_code == 200


def test_a_person_signs_in_and_returns_to_their_page(client):
    assert "Access token" in client.get("/secret", headers={"Accept": "text/html"}).text
    wrong = client.post("/sign-in", data={"token": "☃", "next": "/secret"})
    assert wrong.status_code == 401 and "not this server" in wrong.text
    assert client.post("/sign-in", data={"token": TOKEN, "next": "/secret"}).json() == "seen"


def test_signing_in_never_leads_to_another_site(client):
    form = {"token": TOKEN, "next": "//site.example/"}
    response = client.post("/sign-in", data=form, follow_redirects=False)
    assert response.headers["location"] == "./site.example/"
