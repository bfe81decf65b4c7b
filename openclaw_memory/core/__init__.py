"""What every other layer builds on: records, settings, paths, the audience rule and the guard."""
