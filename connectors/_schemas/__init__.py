"""Avro and Protobuf, and the registry of their schemas. Each record is rewritten as JSON."""
