"""Taggers, per-sample statistics, intervals and paired tests; `score` and `compare`."""
