import pytest

from cfaas_tenants import ContextChange, Definition, Missing, NewResult, QuotaExceeded, Stale


@pytest.fixture
def owner(store):
    return store.tenant(store.create_tenant("team", {}, 0)[0].id)


@pytest.fixture
def context(owner):
    owner.contexts.revise(owner.contexts.blank("shop"), ContextChange(spec={}))
    return owner.contexts.find("shop")


def add(owner, context, **changes):
    """The trail's newest record stands for its answer."""
    (record,), _ = owner.audit.page(None, 1, newest_first=True)
    result = NewResult(record.id, b'{"delta": 1}', None, changes.pop("shows_rows", False))
    facts = {"kind": "sweep", "language": "en", "watch": False, "quota": (2, 10**6)} | changes
    return owner.scenarios.add(context.id, Definition("'; 涨价", None, {"a": 1}), result, **facts)


def test_scenarios_are_kept_listed_and_counted(store, owner, context):
    first, second = add(owner, context), add(owner, context, watch=True, shows_rows=True)
    assert owner.scenarios.page(context.id, None, 5) == ([first, second], False)
    assert owner.scenarios.page(context.id, None, 5, with_rows=False) == ([first], False)
    assert owner.scenarios.watched(context.id) == [second]
    with pytest.raises(QuotaExceeded):
        add(owner, context)
    owner.scenarios.change(first, first.definition, watch=True)
    with pytest.raises(Stale):
        owner.scenarios.delete(first)
    with pytest.raises(Missing):
        store.tenant(store.create_tenant("other", {}, 0)[0].id).scenarios.get(context.id, first.id)
