"""The state, and the tools over it. They enforce no policy: following it is the agent's task."""

from benchlock import ToolError


class Shop:
    def __init__(self):
        self.orders = {
            "T1": {"item": "smoked black tea", "status": "packing", "address": "4 Mill Row"},
            "T2": {"item": "jasmine pearls", "status": "packing", "address": "19 Ferry Road"},
            "T3": {"item": "iron teapot", "status": "shipped", "address": "19 Ferry Road"},
        }

    def find_order(self, order_id: str):
        """Get an order's item, status and address."""
        if order_id not in self.orders:
            raise ToolError(f"there is no order {order_id}")
        return self.orders[order_id]

    def cancel_order(self, order_id: str):
        """Cancel an order."""
        self.find_order(order_id)["status"] = "cancelled"
        return "cancelled"

    def change_address(self, order_id: str, address: str):
        """Send an order to another address."""
        self.find_order(order_id)["address"] = address
        return "changed"
