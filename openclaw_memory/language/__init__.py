"""Words, sentences and dates, in any language."""
