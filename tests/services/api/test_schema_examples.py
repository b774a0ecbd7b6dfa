from importlib.resources import files

from cfaas.api.examples import EXAMPLES


def test_every_route_is_described_and_its_example_works(operator):
    tenant, context = operator.new_tenant(), "/v1/contexts/retail"
    lines = (files("cfaas.examples.retail") / "data.csv").read_bytes().splitlines()
    tenant.finish(tenant.call("PUT", context, EXAMPLES["Spec"] | {"constraints": ["price >= 0"]}))
    tenant.load("retail", EXAMPLES["Spec"], b"\n".join(lines[:521]))
    anchor = tenant.finish(tenant.call("POST", f"{context}/anchors", EXAMPLES["Declaration"]))
    ids = {"name": "retail", "tenant_id": tenant.tenant_id, "anchor_id": anchor["id"]}
    cites = tenant.call("POST", "/v1/counterfactuals", EXAMPLES["Question"]).json()["id"]
    saved = tenant.call("POST", f"{context}/scenarios", EXAMPLES["NewScenario"]).json()
    ids["scenario_id"] = saved["id"]

    sent = 0
    for path, operations in operator.http.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            assert operation["description"], (method, path)
            content = operation.get("requestBody", {}).get("content", {})
            if path == "/auth/sessions":  # Only a provider gives a code that works.
                example = content["application/json"]["example"]
                assert operator.call(method, path, example).json()["code"] == "sso_off"
                sent += 1
            elif "application/json" in content:
                body = content["application/json"]["example"]
                caller = operator if path.startswith("/v1/tenants") else tenant
                body |= {"answer": cites} if "answer" in body else {}
                body |= {"scenarios": [saved["id"]]} if "scenarios" in body else {}
                reply = caller.call(method, path.format(**ids), body)
                assert reply.is_success, reply.text
                if "json" in reply.headers["content-type"]:
                    caller.finish(reply)
                sent += 1
    assert sent == len(EXAMPLES) + 2  # Two routes take a `NewKey`, and two a `Spec`.
