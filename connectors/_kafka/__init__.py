"""Kafka, on kafka-python."""
