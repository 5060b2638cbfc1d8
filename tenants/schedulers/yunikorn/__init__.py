"""YuniKorn's queues.yaml: reading it, its rules, putting the tree into it, and handing it over."""
