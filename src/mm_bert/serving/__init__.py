"""A model behind a URL, with a page to try it in. It needs the serve extra."""
