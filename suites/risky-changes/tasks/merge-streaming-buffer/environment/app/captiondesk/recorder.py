"""Takes captions in and passes them on."""

from captiondesk.buffer import CaptionBuffer


class Recorder:
    def __init__(self, archive, batch_size=20):
        self._archive = archive
<<<<<<< main
        self._buffer = CaptionBuffer(batch_size)
||||||| base
        self._pending = []
=======
        self._pending = []
        self._listeners = []
>>>>>>> live-streaming
        self._closed = False

    def subscribe(self, listener):
        """Call `listener` with each caption not yet archived, then with each new one."""
        for caption in self._pending:
            listener(caption)
        self._listeners.append(listener)

    def unsubscribe(self, listener):
        self._listeners.remove(listener)

    def record(self, caption):
        if self._closed:
            raise RuntimeError("the recording has ended")
<<<<<<< main
        self._buffer.add(caption)
        if self._buffer.full:
            self.flush()
||||||| base
        self._pending.append(caption)
=======
        self._pending.append(caption)
        for listener in self._listeners:
            listener(caption)
>>>>>>> live-streaming

<<<<<<< main
    def flush(self):
        """Archive whatever is waiting."""
        self._buffer.drain_to(self._archive.write)
||||||| base
    def write_pending(self):
        self._archive.write(self._pending)
=======
    def write_pending(self):
        self._archive.write(self._pending[:])
>>>>>>> live-streaming

    def close(self):
        self.flush()
        self._closed = True
