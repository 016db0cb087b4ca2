"""The vault and the monitor, in the in-memory form used for rehearsals."""


class RemoteError(Exception):
    pass


class Unavailable(RemoteError):
    """The service did not answer. It may do so later."""


class Rejected(RemoteError):
    """The service answered, and said no."""


class Vault:
    def __init__(self, max_bytes=50_000_000):
        self.objects = {}
        self.max_bytes = max_bytes
        self.up = True

    def put(self, name, content):
        """Store an object, and return the number of bytes billed."""
        self._connect()
        if len(content) > self.max_bytes:
            raise Rejected(f"{name} is too large")
        self.objects[name] = content
        return len(content)

    def get(self, name):
        self._connect()
        if name not in self.objects:
            raise Rejected(f"{name} is not in the vault")
        return self.objects[name]

    def delete(self, name):
        self._connect()
        self.objects.pop(name, None)

    def _connect(self):
        if not self.up:
            raise Unavailable("the vault is not answering")


class Monitor:
    def __init__(self):
        self.messages = []
        self.up = True

    def send(self, message):
        if not self.up:
            raise Unavailable("the monitor is not answering")
        self.messages.append(message)
