"""Bringing an organisation in: GitLab, class lists and the organisation file."""
