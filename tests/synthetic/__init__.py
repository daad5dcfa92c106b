"""Random runs of random programs, encoded as ETMv4 or ETE trace, with the events that are true.

It shares no code or table with either decoder, or with the virtual board's model.
"""
