import json

from shop import Shop

from benchlock import Check, Verdict


def expected(scenario):
    orders, [changes] = Shop().orders, scenario.target
    return {name: order | changes.get(name, {}) for name, order in orders.items()}


def score(answer, scenario, state):
    """Every order must end as expected, those that nobody spoke of too."""
    found = state.get("orders", {})
    return Verdict(
        [
            Check(name, found.get(name) == order, str(order), str(found.get(name)))
            for name, order in expected(scenario).items()
        ]
    )


# A baseline runs no solver. It replies with the state that it would leave, as JSON.
def oracle(scenario):
    return json.dumps({"orders": expected(scenario)})


def does_nothing(scenario):
    return json.dumps({"orders": Shop().orders})
