"""Speed and memory on a real Kafka, against the peers. docs/benchmarks.md gives the method."""
