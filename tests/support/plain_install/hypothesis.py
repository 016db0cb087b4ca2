raise ModuleNotFoundError("No module named 'hypothesis'", name="hypothesis")
