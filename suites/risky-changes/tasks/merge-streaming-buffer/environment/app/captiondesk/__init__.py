"""Live captions, archived and streamed."""
