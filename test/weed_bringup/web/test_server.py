from http.client import HTTPConnection

import pytest
from aiohttp import web
from pydantic import BaseModel

from weed_bringup.web.access import Limits, never_throttled
from weed_bringup.web.address import Address
from weed_bringup.web.server import Server, page_application, parse
from weed_core.errors import WeedError


class Change(BaseModel):
    value: int


@pytest.fixture
def site(tmp_path):
    (tmp_path / "index.html").write_text("the page")
    application, changes = page_application(tmp_path), []

    async def change(request):
        changes.append(parse(Change, await request.read()).value)
        return web.json_response({})

    @never_throttled
    async def stop(request):
        return web.json_response({})

    application.add_routes([web.post("/change", change), web.post("/stop", stop)])
    with Server(application, limits=Limits(body_bytes=1000, per_second=0.01, burst=10)) as server:
        server.changes = changes
        yield server


def ask(server, path, body=None, **headers):
    connection = HTTPConnection(*server.address)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request("GET" if body is None else "POST", path.replace("TOKEN", server.token), body, headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_the_link_opens_the_page_on_loopback(site):
    assert site.link == f"http://127.0.0.1:{site.address.port}/{site.token}/"
    assert site.invitation().endswith(site.link) and "█" in site.invitation()
    assert ask(site, "/TOKEN/") == (200, "the page")
    assert ask(site, "/TOKEN")[0] == 302
    assert ask(site, "/TOKEN/shared/style.css")[0] == 200
    assert ask(site, "/TOKEN/change", '{"value": 3}', Origin=site.link.rsplit("/", 2)[0])[0] == 200
    assert site.changes == [3]


def test_nothing_is_served_without_the_token_and_such_requests_use_up_nothing(site):
    for path in ["/", "/shared/style.css", "/change", "/wrong/", "/TOKENx/", "/%C3%A9/", "/x/TOKEN/"] * 3:
        assert ask(site, path)[0] == ask(site, path, '{"value": 3}')[0] == 403
    assert not site.changes and ask(site, "/TOKEN/")[0] == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "[broken"},
    ],
)
def test_another_site_gets_nothing_even_with_the_token(site, headers):
    assert ask(site, "/TOKEN/", **headers)[0] in (400, 403)
    assert ask(site, "/TOKEN/change", '{"value": 3}', **headers)[0] in (400, 403)
    assert not site.changes


def test_a_bad_request_is_told_why(site):
    assert ask(site, "/TOKEN/change", "{}") == (400, "value: Field required")
    assert ask(site, "/TOKEN/change", "[" * 900)[0] == 400
    assert ask(site, "/TOKEN/change", " " * 1001)[0] == 413
    assert ask(site, "/TOKEN/change", iter([b" " * 1001]))[0] == 413


def test_a_flood_is_refused_but_a_stop_gets_through(site):
    assert [ask(site, "/TOKEN/")[0] for _ in range(12)] == [200] * 10 + [429] * 2
    assert ask(site, "/TOKEN/stop", "")[0] == 200


def test_addresses(site):
    assert Address.parse(" 8080") == ("127.0.0.1", 8080)
    assert Address.parse("0.0.0.0:80") == ("0.0.0.0", 80)
    for text in ["", "http://x:80", "70000", ":80", "-1"]:
        with pytest.raises(WeedError, match="neither a port"):
            Address.parse(text)
    with pytest.raises(WeedError, match=r"cannot listen on .*already in use"):
        Server(web.Application(), site.address)
