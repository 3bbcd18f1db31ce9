"""Drift reports, kept off the path that events take.

    shoppers ── a window's event counts ───────────────────────▶ clients    activity.py
             └─ its buyers per item ─▶ items, filed unread                  journal.py
    clients  ── now and then: survey these windows ─▶ items                 watch.py
    items    ── each partition's part ─▶ clients ─▶ the drift topic         surveys.py, reports.py

No watermark closes a window, so neither the order of events nor a wrong clock can lose any. A
window that changes is reported again.
"""
