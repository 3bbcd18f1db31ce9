"""Scores, words, names, sessions and the filter. No Faust, Kafka or RocksDB."""
