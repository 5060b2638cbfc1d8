"""YuniKorn, Kueue, control-plane fairness and placement by measured load."""
