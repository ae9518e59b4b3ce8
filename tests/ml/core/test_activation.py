"""Which model a roll back returns to."""

from graph.state.store import Store
from ml.core.registry import Registry, new_card


def test_the_previous_model_is_the_last_that_was_active_and_is_still_stored(tmp_path):
    store = Store(str(tmp_path))
    first, second, _never_active, last = (
        Registry(store).save(new_card("bots", "prior", 0), {}) for _ in range(4)
    )
    store.write("models/bots.active", first["id"].encode())  # As a store without a history has it.
    assert (Registry(store).previous("bots"), Registry(store).replaced_at("bots")) == (None, None)
    for card in (second, last, last):
        Registry(store).activate(card)
    assert Registry(store).previous("bots") == second["id"]
    Registry(store).activate(second)
    assert Registry(store).previous("bots") == last["id"]
    store.remove(f"models/{last['id']}/card.json")
    assert Registry(store).previous("bots") == first["id"]
    assert Registry(store).previous("engagement") is None

    store.write("models/bots.replaced", b"[7")
    assert Registry(store).previous("bots") is None
    Registry(store).activate(first)
    assert Registry(store).previous("bots") == second["id"]
