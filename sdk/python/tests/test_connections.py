import json

import pytest
from conftest import Blocking

from errand_sdk import Action, ErrandError


def edit(file, change):
    value = json.loads(file.read_text())
    change(value)
    file.write_text(json.dumps(value))


def refusal(method, *args, **options):
    with pytest.raises(ErrandError) as raised:
        method(*args, **options)
    return raised.value


def test_a_tenant_connects_calls_their_own_site_and_disconnects(errand, shop):
    connections, site = Blocking(errand.connections), f"http://127.0.0.1:{shop.server_port}/acme"
    edit(shop.project / ".errand/integrations/manifest.json", lambda m: m["shop.shop"].update(tenant_endpoints=[site]))
    assert list(refusal(errand.exec, "shop.orders.list", tenant="acme").actions) == [Action("connect", "shop")]

    made = connections.connect("acme", "shop", {"access_token": "acmes-key", "base_url": site})
    assert (made.state, made.base_url) == ("ready", site)
    errand.exec("shop.orders.list", tenant="acme")
    assert shop.requests == [("/acme/orders", "")]
    assert [(c.name, c.state) for c in connections.list("acme")] == [("shop", "ready")]
    assert refusal(connections.list, None).category == "validation"
    assert connections.disconnect("acme", "shop").removed
    assert connections.list("acme") == []

    return_to = "https://app.example.com/connected"
    assert refusal(connections.link, "acme", "shop", return_to).category == "validation"
    links = {"url": "https://errand.example.com", "return_to": [return_to]}
    edit(shop.project / ".errand/tooling.json", lambda tooling: tooling.update(links=links))
    server, _, secret = connections.link("acme", "shop", return_to, base_url=site).url.rpartition("/")
    assert server == "https://errand.example.com/connect"
    assert refusal(connections.confirm, "acme", secret).category == "not_found"
