"""Taggers, per-sample statistics, intervals and paired tests; `score` and `compare`.

`names.py` lists the metrics, and says how to add one.
"""
