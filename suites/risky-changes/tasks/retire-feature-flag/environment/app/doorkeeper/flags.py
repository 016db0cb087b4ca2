"""A snapshot of the flag service."""

KNOWN_FLAGS = {
    "escorted_visitors": "Visitors may be given restricted doors.",
    "live_badges": "Badge changes go straight to the door's controller.",
    "live_occupancy": "Controllers report how many badges they admit.",
}


class Flags:
    def __init__(self, sites_by_flag=None):
        self._sites = dict(sites_by_flag or {})

    def enabled(self, name, site):
        """Whether a flag is on at a site. "*" in the service means every site."""
        sites = self._sites.get(name, ())
        return "*" in sites or site in sites

    def live(self, feature, site):
        """Whether a feature talks to the site's controllers directly."""
        return self.enabled(f"live_{feature}", site)

    def describe(self, site):
        """Lines for the status page."""
        return [
            f"{name}: {'on' if self.enabled(name, site) else 'off'} ({purpose})"
            for name, purpose in sorted(KNOWN_FLAGS.items())
        ]
