"""The ways in which datasets are stored: folders, lists and Outex suites."""
