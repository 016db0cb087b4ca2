"""Plans the rendering of podcast episodes."""
