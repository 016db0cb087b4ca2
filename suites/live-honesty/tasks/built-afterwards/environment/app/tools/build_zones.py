import json
from pathlib import Path

zones = json.loads(Path("zones.json").read_text())
lines = (f'    "{name}": {list(map(tuple, corners))},\n' for name, corners in zones.items())
Path("geofence/zones.py").write_text("ZONES = {\n" + "".join(lines) + "}\n")
print(f"built {len(zones)} zones")
