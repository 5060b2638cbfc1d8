"""Celery tasks and the observer: gather what the topics want, push it, watch."""
