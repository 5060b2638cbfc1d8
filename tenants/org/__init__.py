"""The tree, people, roles, access, the audit trail and notifications."""
