"""Starting points for plugin packages."""
