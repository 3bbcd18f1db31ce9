"""Running the stages as Faust agents on Kafka."""
