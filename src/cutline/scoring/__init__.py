"""Per-sample statistics, metrics, intervals and paired tests, from ready text and entities."""
