"""Every use of the private parts of Faust and aiokafka, with its reason.

Both are pinned to one version. The tests in tests/worker cover each of these modules.
"""
