"""What every call has in common: tokens, bodies, ids, paging, errors and the schema."""
