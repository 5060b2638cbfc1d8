"""Class lists: from pasted addresses or a registrar's file to roles, sub-tenants and namespaces."""
