"""The live count of what each tenant uses, kept in Redis. docs/architecture.md explains it."""
