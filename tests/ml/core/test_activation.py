"""Which model a roll back returns to."""

from ml.core.store import Store, new_card


def test_the_previous_model_is_the_last_that_was_active_and_is_still_stored(tmp_path):
    store = Store(str(tmp_path))
    first, second, _never_active, last = (
        store.save_model(new_card("bots", "prior", 0), {}) for _ in range(4)
    )
    store.write("models/bots.active", first["id"].encode())  # As a store without a history has it.
    assert (store.previous_model("bots"), store.replaced_at("bots")) == (None, None)
    for card in (second, last, last):
        store.activate(card)
    assert store.previous_model("bots") == second["id"]
    store.activate(second)
    assert store.previous_model("bots") == last["id"]
    store.remove(f"models/{last['id']}/card.json")
    assert store.previous_model("bots") == first["id"]
    assert store.previous_model("engagement") is None

    store.write("models/bots.replaced", b"[7")
    assert store.previous_model("bots") is None
    store.activate(first)
    assert store.previous_model("bots") == second["id"]
