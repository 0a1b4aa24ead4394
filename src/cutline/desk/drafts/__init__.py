"""From a photo's facts, its story and a model's words to a draft."""
