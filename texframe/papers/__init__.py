"""Each paper's study, with its own tables and figures."""
